// Everything in congru::models.
#pragma once

#include <congru/congru.hpp>
#include <congru/formats/dedup.hpp>
#include <congru/formats/files.hpp>
#include <congru/formats/write.hpp>
