// Reading and making nodes through their descriptions, and declaring types at run time.
#pragma once

#include <congru/reflect/fold.hpp>
#include <congru/reflect/steps.hpp>
#include <congru/reflect/type_builder.hpp>
#include <congru/reflect/view.hpp>
