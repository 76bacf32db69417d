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
  struct Port {
    std::string name, type;
  };
  struct Flawed {
    std::string name, type;
    std::size_t nans = 0, infinities = 0;  ///< Of a quantised tensor of GGUF, among its scales.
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
  std::vector<Port> inputs, outputs;  ///< In the model's order. An input that has a default is a weight.
  Map<String, std::int64_t> opsets;
  std::size_t parameters = 0;  ///< The elements of all its tensors.
  std::vector<Flawed> non_finite;
  std::vector<Tensor> transposed;  ///< Pairs of which one is the other transposed.
  std::size_t unnamed_bytes = 0;   ///< Of its data files.
};

[[nodiscard]] Stats stats(const Model& model);

}  // namespace congru::graph
