#include <congru/passes.hpp>

#include "graph/small_graphs.hpp"

namespace test::graphs {
namespace {

using namespace congru;
using namespace congru::graph;
using GraphIr = SmallGraphs;

TEST_F(GraphIr, ABuiltOperationEqualsTheOneThatIsRead) {
  const T elu = build.op("Elu", {build.op("Add", {x, weight(1)})}, {{"alpha", 0.1}});
  const T y = build.op("Transpose", {build.op("Clip", {build.op("Softmax", {elu}), nullptr, nullptr})},
                       {{"perm", Array<int>{1, 0}}});
  EXPECT_TRUE(structural_equal(written(model(y)).program, model(y).program));
  EXPECT_TRUE(structural_equal(build.op("Add", {x, elu}), build.op("Add", {elu, x})));
  EXPECT_FALSE(structural_equal(build.op("Sub", {x, elu}), build.op("Sub", {elu, x})));
  EXPECT_TRUE(structural_equal(build.op("Elu", {x}), build.op("Elu", {x}, {{"alpha", 1}})));
  for (const char* name : {"RandomNormalLike", "custom.Thing"})
    EXPECT_FALSE(structural_equal(build.op(name, {x}), build.op(name, {x})));
}

TEST_F(GraphIr, TheBuilderRefusesWhatTheOpsetDoesNotHave) {
  EXPECT_ERROR(build.op("Relux", {x}), "\"Relux\": opset 21 has no such operator");
  EXPECT_ERROR(build.op("other.Thing", {x}), "add its domain");
  EXPECT_ERROR(build.op("Add", {x}), "it has 1 inputs, and takes 2");
  EXPECT_ERROR(build.op("Add", {nullptr, x}), "input 0 cannot be omitted");
  EXPECT_ERROR(build.op("Relu", {x}, {}, 2), "it has 2 outputs");
  EXPECT_ERROR(build.op("Concat", {x}), "needs the attribute \"axis\"");
  EXPECT_ERROR(build.op("Concat", {x}, {{"axis", 0.5}}), "cannot be 0.5");
  EXPECT_ERROR(build.op("Relu", {x}, {{"axis", 0}}), "no attribute \"axis\"");
}

TEST_F(GraphIr, NodesCheckThemselves) {
  const Ref<Op> relu = build.op("Relu", {x});
  EXPECT_ERROR(make<Result>(relu, 1U), "several outputs");
  EXPECT_ERROR(output(build.op("Dropout", {x}, {}, 2), 2), "has no output 2");
  EXPECT_ERROR(make<Constant>(), "needs a value");
  EXPECT_ERROR(make<Op>(), "needs an operator");
  EXPECT_ERROR(modified(*relu, [&](Op& op) { op.left = x; }), "either inputs");
  EXPECT_ERROR(Builder::graph({}, {nullptr}), "needs a value");
  EXPECT_ERROR(Builder::graph({x, x}, {}), "an input twice");
  EXPECT_ERROR(make<Graph>(Array<Ref<Input>>{x}, Array<T>{relu}), "must be a graph.Constant");
  EXPECT_ERROR(modified(*model(relu).program, [](Program& program) { program.outputs = {}; }), "for each output");
}

TEST_F(GraphIr, AMaskNeverBecomesAnotherNodesOutput) {
  const Ref<Op> split = build.op("Split", {x}, {{"num_outputs", 2}}, 2);
  for (const T& source : {T(split), T(build.op("Relu", {x}))}) {
    const Ref<Op> dropout = build.op("Dropout", {source}, {}, 2);
    const T y = build.op("Where", {output(dropout, 1), dropout, x});
    EXPECT_ERROR(rewrite(y, [](const Op& op) { return op.is("Dropout") ? op.inputs[0] : nullptr; }), "graph.Result");
    const T dropped =
        rewrite(y, [](const Result& r) { return r.op->is("Dropout") && r.index == 0 ? r.op->inputs[0] : nullptr; });
    EXPECT_TRUE(structural_equal(dropped, build.op("Where", {output(dropout, 1), source, x})));
  }
}

TEST(GraphType, PrintsAsItParses) {
  for (const char* text : {"f32[]", "i4[...]", R"(bool[batch,?,-1,"a + \"b\""])", "sparse f16[2]", "type77[1]",
                           "sequence<>", "optional<sequence<map<string,f64[3]>>>", R"(opaque<"a","b">)",
                           R"(sequence<unknown "x">)", R"(unknown "x" u8[])"})
    EXPECT_EQ(to_string(Type::parse(text)), text);
  for (const char* text : {"f32", "f33[]", "f32[1", "f32[1]>", "sequence<f32[]", "f32[1 2]", "f32[\"]"})
    EXPECT_ERROR(Type::parse(text), "is not a type");
  EXPECT_EQ(Type::parse("f32[2, 3]")->fixed(), (TensorType{DType::f32, {2, 3}}));
  EXPECT_FALSE(Type::parse("f32[n]")->fixed());
}

/// With a name and a type, as a reader gives them.
T labelled(const Ref<Op>& op, const char* name, const char* type) {
  return modified(*op, [&](Op& copy) {
    copy.origin = modified(*make<Origin>(), [&](Origin& origin) {
      origin.outputs = {{name, Type::parse(type)}};
      origin.vouches_for_types = true;
    });
  });
}

TEST_F(GraphIr, TypesLastOnlyWhileTheyArePlainlyRight) {
  const T shape = Builder::constant(DenseAttr::get(context, {DType::i64, {2}}, {8, 4}));
  const T copy = labelled(build.op("Identity", {x}), "copy", "f32[4,8]");
  const T y =
      labelled(build.op("Relu", {labelled(build.op("Reshape", {copy, shape}), "turned", "f32[8,4]")}), "y", "f32[8,4]");
  const auto replacing = [&](const T& old, const T& fresh) {
    return rewrite(y, [&](const Term& term) { return &term == old.get() ? fresh : nullptr; });
  };
  EXPECT_EQ(to_string(value_type(*replacing(copy, x))), "f32[8,4]");
  EXPECT_EQ(to_string(value_type(*replacing(copy, in_place_of(*copy, build.op("Neg", {x}))))), "f32[8,4]");
  for (const T& stale : {replacing(copy, build.op("Neg", {x})), replacing(x, Builder::input("x", "f16[4,8]")),
                         replacing(shape, Builder::constant(DenseAttr::get(context, {DType::i64, {2}}, {2, 16})))}) {
    EXPECT_EQ(value_type(*stale), nullptr);
    EXPECT_EQ(name_of(*stale), "y");
  }
}

TEST_F(GraphIr, AnEditedModelIsDescribedAnew) {
  Model edited = written(model(build.op("Sum", {x, weight(1, "w"), weight(1, "twin")})));
  EXPECT_EQ(stats(edited).duplicates.size(), 1U);
  EXPECT_EQ(
      stats(written(model(build.op("Sub", {build.op("Neg", {x}), build.op("Neg", {x})})), "twins.onnx")).repeated_nodes,
      1U);
  EXPECT_EQ(formats::stats_of_file(folder.path("twins.onnx")).repeated_nodes, 1U);
  edited.program = rewrite(
      edited.program, [&](const Constant& old) { return name_of(old) == "w" ? in_place_of(old, weight(2)) : nullptr; });
  EXPECT_TRUE(stats(edited).duplicates.empty());
  for (const HashForm form : {HashForm::full, HashForm::weights})
    EXPECT_EQ(hash(edited, form), hash(written(edited, "again.onnx"), form));
}

TEST_F(GraphIr, DiffTakesARewriteAndAnotherContext) {
  const T y =
      build.op("Mul", {build.op("Tanh", {build.op("Relu", {build.op("Sub", {x, weight(1, "w")})})}), weight(2, "v")});
  const Model before = written(model(y));
  Model after = before;
  after.program = rewrite(before.program, [&](const Op& op) {
    return op.is("Relu") ? build.op("Abs", {build.op("Neg", op.inputs)}) : nullptr;
  });
  formats::write_onnx(after, folder.path("after.onnx"));
  Context other;
  EXPECT_TRUE(diff(before, formats::read_onnx(other, folder.path("m.onnx"))).changes.empty());
  for (const Model& second : {after, formats::read_onnx(other, folder.path("after.onnx"))}) {
    const ModelDiff found = diff(before, second);
    ASSERT_EQ(found.changes.size(), 1U);
    EXPECT_EQ(found.changes[0].before + " to " + found.changes[0].after, "Relu to Neg, Abs");
    EXPECT_EQ(found.same_weights, 2U);
  }
}

}  // namespace
}  // namespace test::graphs
