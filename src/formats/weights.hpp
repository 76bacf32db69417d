// What the readers of both formats do alike with a tensor's bytes.
#pragma once

#include <congru/formats/read.hpp>

#include "formats/provenance.hpp"
#include "graph/schema.hpp"

namespace congru::formats {

using graph::raw_size;

/// Interns the tensors of one model. They lie in its mapped files, so the Context must be the model's own: in a shared
/// one, a model would get the bytes of whichever file had them first.
class DenseReader {
 public:
  DenseReader(Context& context, const ReadOptions& options);

  /// The tensor in `raw`, where a boolean takes a byte. Null if a boolean is neither 0 nor 1.
  [[nodiscard]] Ref<Attr> read(std::string_view name, const TensorType& type, const Bytes& raw);

  Map<Ref<Attr>, Ref<Attr>> twins;  ///< The tensors that the similar model has too, with its own.

 private:
  Context& context_;
  Map<std::string_view, Ref<Attr>> similar_;
};

/// Exporters keep tensors under about 1 KB in the model file, so these are there without its external data.
inline constexpr std::size_t most_structural_elements = 120;

/// Whether a tensor's contents belong to a model's structure, as a shape's or an axis's do.
bool is_structural(const TensorType& type);

}  // namespace congru::formats
