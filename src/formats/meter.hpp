#pragma once

#include <congru/formats/read.hpp>

namespace congru::formats {

/// Reports the bytes of one stage as they go by.
class Meter {
 public:
  Meter(const Progress& progress, std::string_view stage, std::size_t total)
      : progress_(progress), stage_(stage), total_(total) {}

  void advance(std::size_t bytes) {
    done_ += bytes;
    if (progress_) progress_(stage_, done_, total_);
  }

 private:
  const Progress& progress_;
  std::string_view stage_;
  std::size_t total_;
  std::size_t done_ = 0;
};

}  // namespace congru::formats
