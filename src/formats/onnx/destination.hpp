#pragma once

#include <congru/containers/set.hpp>

#include "formats/onnx/merged_model.hpp"
#include "formats/output_file.hpp"

namespace congru::formats::onnx {

/// The files of one output, written so that every model in the folder is whole at every moment.
///
/// Two renames cannot be one step, so a data file is never overwritten. New data takes a free name, the
/// models are renamed into place after it, and only then is the data of the models they replaced removed.
class Destination {
 public:
  /// The output's own data file is `STEM.data`, or else `STEM.1.data`, `STEM.2.data` and so on.
  Destination(fs::path folder, std::string stem) : folder_(std::move(folder)), stem_(std::move(stem)) {}

  /// Whether `contents` can have that name: it is free, or a file there holds them already.
  [[nodiscard]] bool accepts(std::string_view location, const Contents& contents);
  /// The first name of the output's own that accepts them.
  std::string own_name_for(const Contents& contents);

  /// The name must have been accepted. `contents` must outlive this.
  void add_data(std::string_view location, const Contents& contents);
  void add_model(const fs::path& path, const Contents& contents);

  [[nodiscard]] std::size_t bytes() const { return bytes_; }
  [[nodiscard]] const std::vector<fs::path>& data_files() const { return data_files_; }

  /// `before_commit` runs when everything is on disk and nothing is renamed yet.
  void write(const Progress& progress, FunctionRef<void()> before_commit);

 private:
  struct Pending {
    fs::path path;
    const Contents* contents;
  };

  [[nodiscard]] bool is_own_name(std::string_view name) const;
  [[nodiscard]] Set<String> data_of_replaced_models() const;
  void remove_if_unused(Set<String> names) const;

  fs::path folder_;
  std::string stem_;
  Set<String> already_there_;
  std::vector<fs::path> data_files_;
  std::vector<Pending> data_;
  std::vector<Pending> models_;
  std::size_t bytes_ = 0;
};

}  // namespace congru::formats::onnx
