#include <algorithm>
#include <congru/attr/builtin.hpp>
#include <congru/attr/dense.hpp>
#include <congru/structure/fingerprint.hpp>
#include <congru/structure/rewrite.hpp>

#include "graph/program_diff.hpp"
#include "graph/weights_diff.hpp"

namespace congru::graph {
namespace {

/// Whether the hashes would agree. Tensors are interned, so numbers can stand in for them, and none is read.
bool same_hash(const Model& a, const Model& b) {
  Map<const Node*, std::int64_t> numbers;
  const auto numbered = [&](const DenseAttr& tensor) -> Ref<Attr> {
    return make<IntegerAttr>(DType::i64, numbers.get_or_set(&tensor, std::ssize(numbers)));
  };
  return fingerprint(rewrite(a.program, numbered)) == fingerprint(rewrite(b.program, numbered));
}

ModelDiff diff_graphs(const Model& a, const Model& b, Tolerance tolerance) {
  // Lining graphs up is a heuristic. The fingerprint has the last word on whether they differ.
  ModelDiff result = diff_programs(a, b, tolerance);
  if (same_hash(a, b)) {
    result.changes.clear();
  } else if (result.changes.empty() && result.within_tolerance == 0) {
    result.changes.push_back(
        {.subject = Change::Subject::node,
         .name = "as a whole",
         .what = "graph",
         .part = "which values are unused, or which random or unknown operations are one and the same"});
  }
  return result;
}

}  // namespace

std::string_view to_string(Change::Subject subject) {
  constexpr std::string_view names[] = {"interface", "node", "attribute", "edge", "weight", "code"};
  return names[static_cast<std::size_t>(subject)];
}

std::string_view to_string(Change::Kind kind) {
  return kind == Change::Kind::added ? "added" : kind == Change::Kind::removed ? "removed" : "changed";
}

ModelDiff diff(const Model& a, const Model& b, Tolerance tolerance) {
  const auto compare = a.program && b.program ? diff_graphs : a.program || b.program ? diff_by_content : diff_by_name;
  ModelDiff result = compare(a, b, tolerance);
  std::ranges::stable_sort(result.changes, {},
                           [](const Change& change) { return std::pair(change.subject, ~change.bytes); });
  return result;
}

}  // namespace congru::graph
