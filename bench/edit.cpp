// bench_edit IN OUT: reads a model, turns each Tanh into a Sigmoid and each Relu into an Elu, and writes it.
#include <congru/graph/builder.hpp>
#include <congru/models.hpp>
#include <thread>

int main(int count, char** arguments) {
  using namespace congru;
  if (count != 3) return 2;
  std::thread([] {}).join();
  Context context;
  graph::Model model = formats::read_onnx(context, arguments[1]);
  const graph::Builder build(context, *model.program);
  model.program = rewrite(model.program, [&](const graph::Op& op) -> Ref<graph::Term> {
    if (!op.is("Tanh") && !op.is("Relu")) return nullptr;
    return in_place_of(op, build.op(op.is("Tanh") ? "Sigmoid" : "Elu", op.inputs));
  });
  formats::write_onnx(model, arguments[2]);
}
