#pragma once

#include <congru/formats/write.hpp>

#include "formats/onnx/raw_data.hpp"
#include "formats/onnx/writer/encoder.hpp"

namespace congru::formats::onnx {

/// Writes the tensors of a model.
class TensorWriter {
 public:
  /// Where a tensor stands.
  struct Site {
    std::optional<std::string_view> name;  ///< In place of the one that it was read with.
    bool is_new = false;
    bool may_move_out = false;
    bool may_be_written = false;  ///< By a kernel, so it shares no range.
  };

  virtual ~TensorWriter() = default;

  /// `spelling` is its message without the elements, or empty.
  void write(Encoder& out, Key key, const Ref<Attr>& tensor, std::string_view spelling, const Site& site);
  /// Takes the compiled graph of an EPContext node, and returns the name that its file gets.
  virtual std::string add_context_file(std::string_view location, const Bytes& bytes) = 0;

 private:
  void write_sparse(Encoder& out, const graph::SparseAttr& tensor, std::string_view spelling, const Site& site);
  virtual void write_plain(Encoder& out, const Ref<Attr>& tensor, std::string_view spelling, const Site& site) = 0;
};

/// Writes their elements, and gathers what goes into the model's other files.
class FileTensorWriter : public TensorWriter {
 public:
  struct ContextFile {
    std::string location;
    Contents contents;
  };

  /// `file_names` are those of the context files, and then that of the data file. They may not be known yet.
  FileTensorWriter(ExternalData policy, bool moves_new_out, std::span<const std::string> file_names)
      : policy_(policy), moves_new_out_(moves_new_out), file_names_(file_names) {}

  std::string add_context_file(std::string_view location, const Bytes& bytes) override;

  std::optional<DataFile> data;
  std::deque<ContextFile> context_files;

 private:
  void write_plain(Encoder& out, const Ref<Attr>& tensor, std::string_view spelling, const Site& site) override;

  ExternalData policy_;
  bool moves_new_out_;
  std::span<const std::string> file_names_;
  Map<std::pair<std::string, Bytes>, std::size_t> context_places_;
};

}  // namespace congru::formats::onnx
