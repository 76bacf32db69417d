// What a pass is written with: a mutator that knows where it is, uses, patterns and rules.
#pragma once

#include <congru/congru.hpp>
#include <congru/passes/analysis.hpp>
#include <congru/passes/mutate.hpp>
#include <congru/passes/names.hpp>
#include <congru/passes/rules.hpp>
#include <congru/passes/uses.hpp>
#include <congru/structure/infix.hpp>
