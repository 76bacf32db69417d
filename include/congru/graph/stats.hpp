#pragma once

#include <congru/graph/model.hpp>

namespace congru::graph {

/// What a model holds, and what it repeats. Each list has its largest entry first.
struct Stats {
  struct Total {
    std::string name;
    std::size_t count = 0;
    std::size_t bytes = 0;
  };
  struct Tensor {
    std::vector<std::string> names;  ///< More than one only for duplicates.
    std::string type;
    std::size_t bytes = 0;  ///< For duplicates, of all but the first.
  };

  std::size_t file_bytes = 0;
  std::size_t nodes = 0;
  std::size_t repeated_nodes = 0;
  std::vector<Total> operators;
  std::vector<Total> weights_by_type;
  std::vector<Tensor> largest;  ///< Up to ten.
  std::vector<Tensor> duplicates;
  std::vector<Tensor> splats;  ///< Of more than one element.
  std::vector<std::string> unused;
};

[[nodiscard]] Stats stats(const Model& model);

}  // namespace congru::graph
