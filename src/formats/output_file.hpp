#pragma once

#include <congru/formats/read.hpp>
#include <deque>
#include <optional>

#include "core/file.hpp"
#include "formats/input_file.hpp"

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

/// What a file will hold, as ranges of memory that is mostly mapped input. No payload is copied.
class Contents {
 public:
  /// `part` must outlive this. `source`, if given, is the payload that it lies in.
  void add(std::string_view part, const Bytes* source = nullptr);
  void add(const Bytes& payload) { add(as_text(payload.span()), &payloads_.emplace_back(payload)); }
  /// Leaves a gap for a number that is not known yet.
  [[nodiscard]] std::size_t reserve_varint();
  void fill_varint(std::size_t gap, std::size_t value);

  [[nodiscard]] std::size_t size() const { return size_; }

  /// Passes everything to `f` in order, with small parts gathered and large ones split.
  void each_block(FunctionRef<void(std::string_view)> f) const;

  /// Whether a file holds exactly this.
  [[nodiscard]] bool is_in(const fs::path& path) const;

 private:
  struct Part {
    const char* data;  // Null for a varint, whose value is `size`.
    std::size_t size;
    const Bytes* source;
  };

  std::vector<Part> parts_;
  std::deque<Bytes> payloads_;
  std::size_t size_ = 0;
};

/// A file that is written and synced under a temporary name, and takes its real one only in `commit`.
class OutputFile {
 public:
  OutputFile(fs::path path, const Contents& contents, Meter& meter);

  void commit();

 private:
  /// A file name that is unlinked at the end of its scope, or by `discard_unfinished_files`.
  class Temporary {
   public:
    explicit Temporary(const fs::path& beside);
    Temporary(const Temporary&) = delete;
    Temporary& operator=(const Temporary&) = delete;
    ~Temporary();

    const std::string name;
  };

  fs::path path_;
  Temporary temporary_;
};

/// The folder that holds a file, which is `.` for a bare name.
inline fs::path folder_of(const fs::path& file) { return file.has_parent_path() ? file.parent_path() : "."; }

}  // namespace congru::formats
