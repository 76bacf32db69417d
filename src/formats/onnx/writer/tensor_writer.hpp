#pragma once

#include <congru/formats/write.hpp>

#include "formats/onnx/raw_data.hpp"
#include "formats/onnx/writer/encoder.hpp"

namespace congru::formats::onnx {

/// Writes tensors, and gathers what goes into the model's other files.
class TensorWriter {
 public:
  /// Where a tensor stands.
  struct Site {
    std::optional<std::string_view> name;  ///< In place of the one that it was read with.
    bool is_new = false;
    bool may_move_out = false;
    bool may_be_written = false;  ///< By a kernel, so it shares no range.
  };
  /// The compiled graph of an EPContext node.
  struct ContextFile {
    std::string location;
    Contents contents;
  };

  /// `file_names` are those of the context files, and then that of the data file. They may not be known yet.
  TensorWriter(ExternalData policy, bool moves_new_out, std::span<const std::string> file_names)
      : policy_(policy), moves_new_out_(moves_new_out), file_names_(file_names) {}

  /// `spelling` is its message without the elements, or empty.
  void write(Encoder& out, Key key, const Ref<Attr>& tensor, std::string_view spelling, const Site& site);
  /// Returns the name that the file gets.
  std::string_view add_context_file(std::string_view location, const Bytes& bytes);

  std::optional<DataFile> data;
  std::deque<ContextFile> context_files;

 private:
  void write_sparse(Encoder& out, const graph::SparseAttr& tensor, std::string_view spelling, const Site& site);
  void write_plain(Encoder& out, const Ref<Attr>& tensor, std::string_view spelling, const Site& site);

  ExternalData policy_;
  bool moves_new_out_;
  std::span<const std::string> file_names_;
  Map<std::pair<std::string, Bytes>, std::size_t> context_places_;
};

}  // namespace congru::formats::onnx
