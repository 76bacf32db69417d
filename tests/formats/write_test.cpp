#include <congru/passes.hpp>

#include "graph/small_graphs.hpp"

namespace test::writing {
namespace {

using namespace congru;
using namespace congru::graph;
using Write = SmallGraphs;

/// The number of the graph that holds each operation of that kind.
std::vector<std::uint32_t> graphs_holding(const Model& model, std::string_view kind) {
  std::vector<std::uint32_t> numbers;
  walk(model.program, [&](const Op& op) {
    if (op.is(kind)) numbers.push_back(op.origin->graph);
  });
  return numbers;
}

TEST_F(Write, RandomGraphsKeepTheirMeaningThroughEdits) {
  for (std::uint64_t seed = 0; seed < 60; ++seed) {
    Random random(seed);
    std::vector<T> values{x, weight(1, "w"), weight(1, "w"), weight(2, "y")};
    for (int step = 0; step < 25; ++step) {
      const T a = values[values.size() - 1 - random.below(3U)];
      const T b = random.pick(values);
      const T choices[] = {build.op("Add", {a, b}), build.op("Identity", {a}),
                           output(build.op("Split", {a}, {{"num_outputs", 2}}, 2), random.below(2U)),
                           branch(build.op("Neg", {a}), build.op("Sub", {b, a})), build.op("RandomNormalLike", {a})};
      values.push_back(random.pick(choices));
    }
    const auto without_copies = [](const Model& model) {
      return rewrite(model.program, [](const Op& op) { return op.is("Identity") ? op.inputs[0] : nullptr; });
    };
    // Several branches may read a draw, so the main graph is told to run it.
    Model built = model(build.op("Relu", {values.back()}));
    built.program = modified(*built.program, [&](Program& program) {
      program.graph = modified(*program.graph, [&](Graph& graph) {
        for (const T& value : values) {
          if (value.as<Op>() && value.as<Op>()->is("RandomNormalLike")) graph.effects.push_back(value);
        }
      });
    });
    const Model first = written(built);
    EXPECT_EQ(hash(written(first, "same.onnx")), hash(first)) << seed;
    // Only where operations run, and which are one, may differ from the term that was built.
    const auto meaning = [](const Ref<Program>& program) {
      return fingerprint(rewrite(
          program, [](const Op& op) { return modified(op, [](Op& copy) { copy.identity = nullptr; }); },
          [](const Graph& graph) { return Builder::graph(graph.inputs, graph.outputs); }));
    };
    EXPECT_EQ(meaning(without_copies(written({without_copies(first)}, "edited.onnx"))),
              meaning(without_copies(model(build.op("Relu", {values.back()})))))
        << seed;
  }
}

TEST_F(Write, AnOperationStaysOutsideWhenItsOuterReaderGoes) {
  const T costly = build.op("Exp", {x});
  Model edited = written(model(build.op("Sub", {branch(build.op("Neg", {costly}), build.op("Abs", {x})), costly})));
  edited.program = rewrite(edited.program, [](const Op& op) { return op.is("Sub") ? op.inputs[0] : nullptr; });
  const Model result = written(edited);
  EXPECT_EQ(graphs_holding(result, "Exp"), graphs_holding(result, "If"));
  EXPECT_NE(graphs_holding(result, "Neg"), graphs_holding(result, "If"));
}

TEST_F(Write, CopiesOfOneBodyEachGetTheirOwnValues) {
  const Array<Ref<Input>> inputs{Builder::input("i", "i64[]"), Builder::input("go", "bool[]"),
                                 Builder::input("x", "f32[4,8]")};
  const T step = build.op("Add", {inputs[2], x});
  const T go = build.op("Not", {inputs[1]});
  const auto loop = [&](const T& state, const T& next) {
    return build.op("Loop", {nullptr, condition, state}, {{"body", Builder::graph(inputs, {go, next})}});
  };
  const Model built = model(loop(loop(x, step), build.op("Neg", {step})));
  EXPECT_TRUE(diff(built, written(built)).changes.empty());
  EXPECT_ERROR(written(model(step)), "m.onnx: the input \"x\" is read outside");
}

TEST_F(Write, OneDrawStaysOneWhenAPassCopiesIt) {
  const Ref<Op> draw = build.op("RandomNormalLike", {x});
  const Model result = written(model(build.op("Sub", {draw, modified(*draw, [](Op& /*copy*/) {})})));
  EXPECT_EQ(graphs_holding(result, "RandomNormalLike").size(), 1U);
}

TEST_F(Write, RefusesWhatOnnxCannotHoldAndLeavesTheOldFile) {
  const Model good = written(model(build.op("Relu", {x})));
  const T odd = Builder::constant(DenseAttr::get(context, {signed_int(7), {1}}, {1}), "odd");
  EXPECT_ERROR(written(model(build.op("Add", {x, odd}))), "tensor \"odd\": ONNX has no element type i7");
  EXPECT_ERROR(written({build.program({x}, {{"x", "", build.op("Relu", {x})}})}), "has the name of another value");
  EXPECT_ERROR(written({}), "no graph to write");
  T deep = x;
  for (int level = 0; level < 101; ++level) deep = branch(deep, x);
  EXPECT_ERROR(written(model(deep)), "nest more than 100");
  const T huge = Builder::constant(DenseAttr::get_splat(context, {DType::f32, {1 << 15, 1 << 15}}, 1));
  EXPECT_ERROR(formats::write_onnx(model(huge), folder.path("m.onnx"), {formats::ExternalData::none}),
               "limit of 2 GiB");
  EXPECT_EQ(hash(formats::read_onnx(context, folder.path("m.onnx"))), hash(good));
}

TEST_F(Write, AModelMayReplaceItsOwnFileAgainAndAgain) {
  Model own = written(model(build.op("Add", {x, weight(1)})));
  for (const char* author : {"a", "longer"}) {
    own.metadata.set("author", author);
    EXPECT_EQ(written(own).metadata, own.metadata);
  }
  const Model again = written(own, "other.onnx");
  std::ofstream(folder.path("other.onnx"), std::ios::app) << "more";
  EXPECT_ERROR(written(again), "changed while it was being read");
}

TEST_F(Write, AChainOfAnyLength) {
  on_small_stack([&] {
    T y = x;
    for (int i = 0; i < great_depth / 10; ++i) y = build.op("Neg", {y});
    EXPECT_TRUE(diff(model(y), written(model(y))).changes.empty());
  });
}

TEST_F(Write, AGraphThatAnEarlierReleaseSaved) {
  const std::filesystem::path released = std::filesystem::path(CONGRU_RELEASED) / "0.1";
  const Model loaded{load<Program>(Bytes::map_file(released / "graph.ir"))};
  EXPECT_EQ(hash(written(loaded)), formats::hash_file(released / "graph.onnx"));
}

TEST_F(Write, AValueAndItsReplacementMayBothStay) {
  Model edited = written(model(build.op("Neg", {build.op("Relu", {x})})));
  edited.program = rewrite(edited.program, [&](const Op& op) {
    return op.is("Relu") ? in_place_of(op, build.op("Abs", {ref_to(op)})) : nullptr;
  });
  Set<String> names;
  walk(written(edited).program, [&](const Op& op) { EXPECT_TRUE(names.insert(name_of(op))); });
  EXPECT_EQ(names.size(), 3U);
}

TEST_F(Write, BranchesThatWereMergedStillComputeTheirOutputs) {
  const auto inner = [&] { return branch(build.op("Relu", {x}), build.op("Relu", {x})); };
  Model edited =
      written(model(branch(build.op("Neg", {inner()}), build.op("Add", {branch(inner(), x), build.op("Relu", {x})}))));
  edited.program = merge_equal(edited.program);
  walk(written(edited).program,
       [](const Graph& graph) { EXPECT_EQ(origin_of(*graph.outputs[0])->graph, graph.origin->graph); });
}

}  // namespace
}  // namespace test::writing
