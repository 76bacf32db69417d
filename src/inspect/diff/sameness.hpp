#pragma once

#include <congru/graph/model.hpp>
#include <congru/structure/equal.hpp>

namespace congru::graph {

/// Gives equal tensors of two models one object, so that `==` compares them, and no two are read a second time.
class SharedTensors {
 public:
  /// It changes the second model's weights to those objects.
  SharedTensors(const Model& first, Model& second);

  Ref<Attr> operator()(const Ref<Attr>& tensor);

 private:
  Map<Ref<Attr>, Ref<Attr>> known_;
  StructuralSet<Ref<Attr>> distinct_;
};

/// The tensors and attributes whose difference a diff overlooks. One that only one model has is paired with nothing.
using Overlooked = std::vector<std::pair<Value, Value>>;

/// Whether two programs would have one hash if each overlooked pair were one value. A tensor that is paired with
/// nothing does not count where nothing reads it.
bool same_hash(const Ref<Program>& a, const Ref<Program>& b, SharedTensors& shared, const Overlooked& overlooked);

/// The operations that both programs have, and that one runs for its subgraphs where the other does not.
std::vector<std::string> moved_operations(const Program& a, const Program& b);

}  // namespace congru::graph
