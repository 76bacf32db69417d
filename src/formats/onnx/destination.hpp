#pragma once

#include <congru/formats/write.hpp>

#include "formats/output_file.hpp"

namespace congru::formats::onnx {

/// The files of one output, written so that every model anywhere is whole at every moment, also beside other runs.
///
/// Any model may name a data file, so none is ever replaced or removed. New data takes a name only if that is free at
/// that very moment, and the models are put in place after it. If another run has taken the name by then, the data gets
/// the next one, and the models are written again.
class Destination {
 public:
  struct Data {
    /// It is called `preferred` if it can be, or else `STEM.EXTENSION`, `STEM.1.EXTENSION` and so on.
    std::string preferred;
    std::string stem;
    std::string extension;
    const Contents* contents;  ///< It must outlive the Destination.
  };
  /// What the `n`th model holds, given the name of each data file.
  using ModelContents = FunctionRef<Contents(std::size_t n, std::span<const std::string> data_names)>;

  /// An empty `folder` stands for a new one, in a dry run.
  explicit Destination(fs::path folder) : folder_(std::move(folder)) {}

  /// `input` is the model's own file, if it has one, and `others` are those that it names. All must outlive this.
  void add_model(fs::path output, const InputFile* input, std::span<const InputFile> others);
  /// Returns its place among the names.
  std::size_t add_data(Data data);

  struct Options {
    const Progress& progress;
    bool is_dry_run = false;
    /// An input that has been replaced or removed is still whole in its mapping, but is no longer what its name means.
    bool needs_current_inputs = true;
  };
  struct Outcome : WriteReport {
    std::size_t input_bytes = 0;
    std::size_t unused_input_bytes = 0;  ///< Among `unused_data`.
  };
  Outcome write(ModelContents contents_of, const Options& options);

 private:
  struct Model {
    [[nodiscard]] bool is_in_place() const;
    void put_in_place(OutputFile& file) const;

    fs::path output;
    const InputFile* input;
    std::optional<struct stat> replaced;  // What had the output's name at the start.
    Audience audience;                    // Of the input and its own files.
  };
  struct Input {
    const InputFile* file;
    std::size_t uses;
  };
  struct PendingData : Data {
    std::string name;
    bool is_there = false;
    std::unique_ptr<OutputFile> file;
  };
  enum class Place : std::uint8_t { free, holds_it, taken };

  void add_input(const InputFile& file);
  Map<FileId, UnusedFile> inspect_replaced_models() const;
  [[nodiscard]] Place place_for(const std::string& name, const Contents& contents) const;
  std::vector<std::string> choose_names();
  [[nodiscard]] Permissions data_permissions() const;
  /// Returns false if a name was taken meanwhile.
  bool try_to_write(std::span<const Contents> models, const Options& options);

  fs::path folder_;
  std::vector<Model> models_;
  std::vector<PendingData> data_;
  Map<FileId, Input> inputs_;
  Audience audience_;
};

}  // namespace congru::formats::onnx
