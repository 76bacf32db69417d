// bench_graphs NAME MODEL: passes over the graph IR of an ONNX model, for each operation.
#include <boost/unordered/unordered_flat_set.hpp>
#include <congru/graph/builder.hpp>
#include <congru/models.hpp>
#include <congru/passes.hpp>

#include "race.hpp"

namespace bench {
namespace {

using namespace congru;
using namespace congru::graph;

/// The limit: it follows operands alone, and recurses. It would miss a subgraph.
class HandWalk {
 public:
  explicit HandWalk(const Graph& graph) {
    for (const Ref<Term>& output : graph.outputs) visit(output);
  }

 private:
  void visit(const Ref<Term>& term) {
    const Op* op = term.as<Op>();
    if (const Result* result = op ? nullptr : term.as<Result>()) op = result->op.get();
    if (!op || (detail::header(*op).count.is_shared() && !seen_.insert(op).second)) return;
    for (const Ref<Term>& input : op->inputs) visit(input);
    visit(op->left);
    visit(op->right);
    keep(op);
  }

  boost::unordered_flat_set<const Op*> seen_;
};

/// The origins of that many operations with one output, evenly spread.
std::vector<const Origin*> spread(const std::vector<const Op*>& operations, std::size_t count) {
  std::vector<const Origin*> all;
  for (const Op* op : operations) {
    if (op->outputs.size() == 1 && !op->identity) all.push_back(op->origin.get());
  }
  std::vector<const Origin*> chosen(count);
  for (std::size_t i = 0; i < count; ++i) chosen[i] = all[i * all.size() / count];
  return chosen;
}

void run(const std::string& name, const char* path) {
  Context context;
  const Ref<Program> program = formats::read_onnx(context, path).program;
  // It has operations of its own, and the same weights.
  const Ref<Program> twin = rewrite(program, [](const Op& op) { return modified(op, [](Op& /*copy*/) {}); });
  require(twin != program && structural_equal(program, twin));
  std::vector<const Op*> operations;
  walk_after(program, [&](const Op& op) { operations.push_back(&op); });

  const std::size_t repeats = 20'000 / operations.size() + 1;
  const auto timed = [&](const auto& job, std::size_t passes) {
    return [=, &operations] {
      const auto repeated = [&] {
        for (std::size_t i = 0; i < repeats; ++i) job();
      };
      return per(nanoseconds(repeated), passes * repeats * operations.size());
    };
  };
  const Runner by_hand{"a walk by hand", timed([&] { HandWalk(*program->graph); }, 1)};
  const auto enter = [&](const char* work, const auto& job, std::size_t passes = 1) {
    race({work, name}, timed(job, passes), {by_hand});
  };

  const auto look = [](const Op& op) { keep(&op); };
  const auto decline = [](const Op& op) {
    keep(&op);
    return Ref<Term>();
  };
  enter("walk", [&] { walk(program, look); });
  enter("rewrite, no change", [&] { keep(rewrite(program, decline).get()); });
  enter("mutate, no change", [&] { keep(mutate(program, look).get()); });

  const Builder build(context, *program);
  const Hole<Term> x;
  const Rules rules = Rules().add("twice", build.pattern("Neg", {build.pattern("Neg", {x})}), x);
  enter("a rule that never fires", [&] { keep(rules.apply(program).get()); });

  // Each pass puts an Identity after one operation, and so rebuilds all that follows it.
  const std::vector<const Origin*> targets = spread(operations, 50);
  const auto edit = [&] {
    Ref<Program> edited = program;
    for (const Origin* target : targets) {
      Ref<Program> next = rewrite(edited, [&](const Op& op) -> Ref<Term> {
        const bool is_target =
            op.origin && op.origin->position == target->position && op.origin->graph == target->graph;
        return is_target ? build.op("Identity", {ref_to(op)}) : nullptr;
      });
      require(next != edited);
      edited = std::move(next);
    }
  };
  enter("50 passes that each change one operation", edit, targets.size());
  enter("structural_equal", [&] { keep(structural_equal(program, twin)); });
  enter("Uses", [&] { keep(Uses(program).count(program)); });
}

}  // namespace
}  // namespace bench

int main(int argc, char** argv) {
  if (argc != 3) return 2;
  bench::start(1, argv);
  bench::run(argv[1], argv[2]);
}
