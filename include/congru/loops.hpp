// Everything in congru::loops.
#pragma once

#include <congru/congru.hpp>
#include <congru/loops/build.hpp>
#include <congru/loops/cse.hpp>
#include <congru/loops/interpret.hpp>
#include <congru/loops/text.hpp>
#include <congru/loops/transform.hpp>
