#include "teardown.hpp"

#include <vector>

namespace congru::python {

void tear_down(PyObject* dead, destructor finish) noexcept {
  using Waiting = std::vector<std::pair<PyObject*, destructor>>;
  struct Nest {
    int depth;
    Waiting* waiting;  ///< The outermost call's.
  };
  constexpr int deepest = 24;
  static constinit thread_local Nest nest{};

  if (nest.depth == deepest) {
    nest.waiting->emplace_back(dead, finish);
    return;
  }
  Waiting own;
  if (nest.depth == 0) nest.waiting = &own;
  ++nest.depth;
  finish(dead);
  while (!own.empty()) {
    const auto [next, finish_next] = own.back();
    own.pop_back();
    finish_next(next);
  }
  --nest.depth;
}

}  // namespace congru::python
