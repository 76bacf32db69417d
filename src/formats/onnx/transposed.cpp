// ONNX Runtime folds a Transpose of a constant as it loads a model, and so gets the graph that it had before. But a
// few rewrites run earlier, and would take the Transpose into its reader, as into a Gemm. So only a tensor that nothing
// but Gather and MatMul reads may go. One that only Gather reads goes first: that keeps the bits without folding too.
#include "formats/onnx/transposed.hpp"

#include <congru/containers/set.hpp>

#include "formats/twins.hpp"

namespace congru::formats::onnx {
namespace {

/// The worst of a definition's readers.
enum class Readers : std::uint8_t { none, gathers, products, others };

std::vector<Readers> readers_of_each(const Source& source, const Plan& plan) {
  std::vector<Readers> readers(source.definitions.size());
  for (Index i = 0; i < source.definitions.size(); ++i) {
    const Definition& node = source.definitions[i];
    const Readers kind = source.is(node, "Gather")   ? Readers::gathers
                         : source.is(node, "MatMul") ? Readers::products
                                                     : Readers::others;
    for (const Use& use : plan.fates[i].is_gone ? std::span<const Use>() : node.inputs.of(source.uses)) {
      const Index read = source.producer({{}, plan.new_value(source, use.value)});
      if (read != none) readers[read] = std::max(readers[read], kind);
    }
  }
  return readers;
}

/// Every opset has a Transpose of these, and ONNX Runtime a kernel for it.
bool is_foldable(DType type) {
  return type == DType::f32 || type == DType::f16 || type == DType::f64 || type == DType::i8 || type == DType::u8 ||
         type == DType::i32 || type == DType::i64;
}

}  // namespace

std::vector<TransposedTwin> find_transposed_twins(const Source& source, const Lifted& lifted, const Plan& plan,
                                                  StaysAnyway stays_anyway) {
  const Range main = source.scopes[Source::main_scope].definitions;
  std::vector<const DenseAttr*> tensors(main.size());
  Set<const DenseAttr*> seen;
  for (Index i = main.first; i < main.last; ++i) {
    const auto* constant = lifted.definitions[i].term.as<graph::Constant>();
    if (constant && source.definitions[i].kind == Definition::Kind::initializer && !plan.fates[i].is_gone &&
        seen.insert(constant->value.as<DenseAttr>()))
      tensors[i - main.first] = constant->value.as<DenseAttr>();
  }
  const auto pairs = graph::transposed_twins(tensors);
  if (pairs.empty()) return {};

  const std::vector<Readers> readers = readers_of_each(source, plan);
  const auto cost_of_going = [&](Index i, Index twin) {
    const bool must_stay = lifted.definitions[i].reason != Reason::none || readers[i] == Readers::none ||
                           stays_anyway(tensors[i - main.first], tensors[twin - main.first]);
    return must_stay ? Readers::others : readers[i];
  };
  std::vector<TransposedTwin> twins;
  for (const auto& [earlier, later] : pairs) {
    Index kept = main.first + static_cast<Index>(earlier);
    Index other = main.first + static_cast<Index>(later);
    if (cost_of_going(kept, other) < cost_of_going(other, kept)) std::swap(kept, other);
    twins.push_back({kept, other,
                     cost_of_going(other, kept) != Readers::others && lifted.definitions[kept].reason == Reason::none &&
                         is_foldable(tensors[later]->type.dtype)});
  }
  return twins;
}

std::string transpose_for(const Source& source, const TransposedTwin& twin) {
  std::string node;
  add_field(node, node_field::input, source.name_of(source.definitions[twin.kept]));
  add_field(node, node_field::output, source.name_of(source.definitions[twin.other]));
  add_field(node, node_field::op_type, "Transpose");
  std::string field;
  add_field(field, graph_field::node, node);
  return field;
}

}  // namespace congru::formats::onnx
