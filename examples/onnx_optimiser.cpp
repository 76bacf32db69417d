// Drops Identity and inference Dropout, folds pairs of Transposes, and folds BatchNormalization into Conv.
//
//     onnx_optimiser IN.onnx OUT.onnx
#include <cmath>
#include <congru/graph/builder.hpp>
#include <congru/models.hpp>
#include <congru/passes.hpp>
#include <iostream>

using namespace congru;
using namespace congru::graph;

namespace {

using Axes = Array<std::int64_t>;

/// Empty unless the term is a tensor of f32 that nothing writes into.
std::vector<float> floats(const Ref<Term>& term) {
  const auto* constant = term.as<Constant>();
  const auto* tensor = constant && !constant->identity ? constant->value.as<DenseAttr>() : nullptr;
  std::vector<float> values(tensor && tensor->type.dtype == DType::f32 ? tensor->size() : 0);
  if (!values.empty()) tensor->read(std::span(values));
  return values;
}

Ref<Term> fold_norm(Context& context, const Op& norm, const Op& conv) {
  const auto scale = floats(norm.inputs[1]), shift = floats(norm.inputs[2]);
  const auto mean = floats(norm.inputs[3]), variance = floats(norm.inputs[4]);
  auto weights = floats(conv.inputs[1]);
  auto bias = conv.inputs.size() > 2 ? floats(conv.inputs[2]) : std::vector<float>(scale.size());
  const auto epsilon = norm.attributes.get("epsilon").value_or(nullptr).get<float>();
  if (norm.identity || !epsilon || weights.empty()) return nullptr;
  const TensorType type = *tensor_type(conv.inputs[1].as<Constant>()->value);
  for (const std::size_t size : {scale.size(), shift.size(), mean.size(), variance.size(), bias.size()}) {
    if (std::cmp_not_equal(size, type.shape[0])) return nullptr;
  }
  for (std::size_t channel = 0, width = weights.size() / bias.size(); channel < bias.size(); ++channel) {
    const float factor = scale[channel] / std::sqrt(variance[channel] + *epsilon);
    for (float& weight : std::span(weights).subspan(channel * width, width)) weight *= factor;
    bias[channel] = (bias[channel] - mean[channel]) * factor + shift[channel];
  }
  const Array<Ref<Term>> inputs{
      conv.inputs[0], in_place_of(*conv.inputs[1], Builder::constant(DenseAttr::get(context, type, weights))),
      in_place_of(*norm.inputs[2], Builder::constant(DenseAttr::get(context, {DType::f32, {type.shape[0]}}, bias)))};
  return modified(conv, [&](Op& copy) { copy.inputs = inputs; });
}

Rules rules_for(Context& context, const Model& model) {
  const Builder op(context, model);
  const Hole<Term> x;
  const Hole<Op> outer, conv;
  const Hole<Axes> first, second;
  const Rest<Term> rest, others;
  // It has an identity if it may be training. Between opsets 7 and 11 it cannot say, and runtimes take it for
  // inference.
  const auto infers = [=](const Match& m) {
    return !m[outer]->identity || (m[outer]->inputs.size() == 1 && !m[outer]->attributes.contains("is_test"));
  };
  const Pattern masked = pattern<Result>(outer.as(op.pattern("Dropout", {x, rest}, 2)), 0);
  const Pattern twice = op.Transpose(op.Transpose(x, attribute("perm", first)), attribute("perm", second));
  Rules rules;
  rules.add("identity", op.Identity(x), x);
  rules.add("dropout", either(outer.as(op.Dropout(x, rest)), masked), x, infers);
  rules.add("transposes", twice, [=](const Match& m) -> Ref<Term> {
    if (m[first].size() != m[second].size()) return nullptr;
    const Axes both =
        transform(m[second], [&](std::int64_t axis) { return m[first].at(static_cast<std::size_t>(axis)); });
    return std::ranges::is_sorted(both) ? m[x] : op.Transpose(m[x], attribute("perm", both));
  });
  rules.add("norm into conv", outer.as(op.BatchNormalization(only_use(conv.as(op.Conv(rest))), others)),
            [=, &context](const Match& m) { return fold_norm(context, *m[outer], *m[conv]); });
  return rules;
}

}  // namespace

int main(int count, char** arguments) try {
  if (count != 3) throw Error("usage: onnx_optimiser IN.onnx OUT.onnx");
  Context context;
  const Model model = formats::read_onnx(context, arguments[1]);
  Trace trace;
  formats::write_onnx(model.apply(rules_for(context, model), &trace), arguments[2]);
  std::cout << trace.counts << '\n';
} catch (const std::exception& error) {
  std::cerr << error.what() << '\n';
  return 2;
}
