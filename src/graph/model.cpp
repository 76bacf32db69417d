#include <congru/attr/dense.hpp>
#include <congru/attr/dense_string.hpp>
#include <congru/graph/model.hpp>

namespace congru::graph {

std::optional<TensorType> tensor_type(const Ref<Attr>& value) {
  if (const auto* dense = value.as<DenseAttr>()) return dense->type;
  if (const auto* strings = value.as<DenseStringAttr>()) return strings->type();
  if (const auto* elided = value.as<ElidedAttr>()) return elided->type;
  return std::nullopt;
}

}  // namespace congru::graph

CONGRU_GRAPH_NODES(CONGRU_COMPILE_NODE)
