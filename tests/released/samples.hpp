// One value of each kind that users store. A release's folder has them as that release saved them.
#pragma once

#include <congru/loops.hpp>
#include <congru/models.hpp>

#include "loops/every_node.hpp"
#include "support/language.hpp"

namespace test {

inline E term_with_every_role() {
  const auto size = var("size");
  const auto x = make<Var>("x", size);
  const auto y = var("y");
  const E token = make<Token>(num(1));
  const E shared = add(x, make<Num>(-0.0, 7));
  return fn({size, x}, make<Let>(y, mul(shared, token), bag({sub(y, shared), token, make<Token>(), make<Hole>()})));
}

inline E boxed_values() {
  return make<Call>(Map<String, Value>{{"nothing", nullptr},
                                       {"scalars", Array<Value>{true, -2, 0.5, "text", num(3)}},
                                       {"integers", Array<std::int64_t>{1, -1}},
                                       {"floats", Array<float>{1.5F}},
                                       {"terms", Array<E>{num(1), nullptr}},
                                       {"nested", Map<String, Value>{{"names", Set<String>{"b", "a"}}}}});
}

inline Ref<Attr> every_attribute(Context& context) {
  const Ref<Attr> distinct = DistinctAttr::create(BoolAttr::get(context, true));
  const TensorType matrix{DType::f16, {2, 2}};
  const Array<Ref<Attr>> tensors{
      DenseAttr::get(context, matrix, {1, 2, 3, 4}), DenseAttr::get_splat(context, matrix, 9),
      DenseAttr::get(context, {DType::i4, {3}}, {-8, 0, 7}),
      DenseAttr::get(context, {DType::boolean, {2}}, {true, false}), DenseStringAttr::get(context, {2}, {"a", "bc"})};
  return DictionaryAttr::get(context, {{"tensors", ArrayAttr::get(context, tensors)},
                                       {"integer", IntegerAttr::get(context, unsigned_int(17), 5)},
                                       {"float", FloatAttr::get(context, DType::bf16, 0.1)},
                                       {"string", StringAttr::get(context, "s", TypeAttr::get(context, matrix))},
                                       {"distinct", ArrayAttr::get(context, {distinct, distinct})}});
}

/// By the name of its file. `folder` has the `graph.onnx` that the graph is read from.
inline Map<std::string, Ref<>> samples(const std::filesystem::path& folder) {
  Context context;
  return {{"term.ir", term_with_every_role()},
          {"values.ir", boxed_values()},
          {"attributes.ir", every_attribute(context)},
          {"kernel.ir", loops::parse(every_node)},
          {"graph.ir", formats::read_onnx(context, folder / "graph.onnx").program}};
}

}  // namespace test
