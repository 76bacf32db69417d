// Colour refinement of two graphs at once, in O(m log n) however many vertices are singled out along the way.
#pragma once

#include <array>
#include <cstdint>
#include <vector>

namespace congru::detail {

struct LabelledGraph {
  struct Edge {
    std::uint32_t to;
    std::uint32_t label;
  };

  std::vector<std::uint64_t> labels;     ///< For each vertex.
  std::vector<std::vector<Edge>> edges;  ///< Each is there from both ends, with two labels.
};

/// Classes of the vertices of both graphs, which any isomorphism must keep. Each has as many from one as from the
/// other. A function that returns false has shown that there is no isomorphism, and leaves the partition unusable.
class Partition {
 public:
  using Vertex = std::uint32_t;

  explicit Partition(const std::array<LabelledGraph, 2>& graphs) : graphs_(&graphs) {}

  /// Splits by label, and then until vertices of one class have the same edges into each class.
  bool start();
  /// How many vertices of the second graph a vertex of the first may correspond to.
  [[nodiscard]] std::size_t candidates(Vertex left) const { return class_of(left).end - class_of(left).begin; }
  [[nodiscard]] Vertex candidate(Vertex left, std::size_t n) const { return sides_[1].order[class_of(left).begin + n]; }
  /// Gives the two a class of their own, and splits what follows from that.
  bool single_out(Vertex left, Vertex right);

 private:
  /// A range of `order`, the same on both sides.
  struct Class {
    std::uint32_t begin;
    std::uint32_t end;
    bool is_pending = false;
  };
  struct Side {
    std::vector<Vertex> order;
    std::vector<std::uint32_t> position;
    std::vector<std::uint32_t> class_index;
  };
  struct Keyed {
    std::uint32_t class_index;
    std::uint64_t key;
    Vertex vertex;
    friend auto operator<=>(const Keyed&, const Keyed&) = default;
  };
  using Keys = std::array<std::vector<Keyed>, 2>;

  [[nodiscard]] const Class& class_of(Vertex left) const { return classes_[sides_[0].class_index[left]]; }
  bool refine();
  /// Takes these vertices out of their classes, those with one key together.
  bool split(Keys& keys);
  void split_class(const Keys& keys, std::size_t first, std::size_t last);

  const std::array<LabelledGraph, 2>* graphs_;
  std::array<Side, 2> sides_;
  std::vector<Class> classes_;
  std::vector<std::uint32_t> pending_;  // The classes whose neighbours have yet to be told apart.
};

}  // namespace congru::detail
