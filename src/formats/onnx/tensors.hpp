#pragma once

#include "formats/onnx/source.hpp"

namespace congru::formats::onnx {

/// A tensor, however the file stores it.
struct Tensor {
  Ref<Attr> value;  ///< Interned. An `OpaqueAttr` if it is not understood.
  Bytes payload;    ///< As `raw_data` would hold it. Empty for strings.
  std::size_t size = 0;
  bool is_external = false;
};

struct Tensors {
  std::vector<Tensor> list;                ///< In the order of the Source's tensors.
  std::vector<InputFile> files;            ///< The external data and the context files.
  Map<String, std::size_t> locations;      ///< The file that each location names.
  std::vector<std::size_t> context_files;  ///< The file that each of the Source's is.
  Map<Ref<Attr>, Ref<Attr>> twins;         ///< As `DenseReader` has them.
  /// When only the structure is read: for each definition, whether its tensors count all the same.
  std::vector<bool> decides_shape;
};

/// `context` must be the model's own: see `DenseReader`.
Tensors read_tensors(Context& context, const Source& source, const ReadOptions& options);
/// The same, with the caller's choice of the tensors that count for the structure.
Tensors read_tensors(Context& context, const Source& source, const ReadOptions& options,
                     std::vector<bool> decides_shape);

/// What the data files hold besides the tensors and the zeros that align them.
std::size_t unnamed_bytes(const Tensors& tensors);

/// The other files that a model names, without opening them.
std::vector<std::string_view> external_locations(const Source& source);

}  // namespace congru::formats::onnx
