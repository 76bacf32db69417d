#include "contest.hpp"

namespace bench {
namespace {

void run(Input input, const std::string& shape) {
  const bool is_small = input.size == 50;
  Contest contest(is_small ? 200 : 1);
  const std::size_t nodes = enter_congru(contest, input);
  enter_tvm(contest, input);
  enter_by_hand(contest, input);
  contest.run(shape + (is_small ? " of 50" : " of 10^5"), nodes, is_small ? 21 : 7);
}

}  // namespace
}  // namespace bench

int main(int argc, char** argv) {
  using namespace bench;
  start(argc, argv);
  for (const std::int64_t size : {50, 100'000}) {
    in_own_process([&] { run({Shape::tree, size}, "tree"); });
    in_own_process([&] { run({Shape::graph, size}, "graph"); });
    in_own_process([&] { run({Shape::lets, size}, "lets"); });
  }
  Contest calls(10);
  enter_congru_calls(calls);
  enter_tvm_calls(calls);
  enter_calls_by_hand(calls);
  calls.run("", 1000, 21);
}
