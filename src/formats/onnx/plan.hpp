#pragma once

#include "formats/onnx/lift.hpp"

namespace congru::formats::onnx {

/// Which definitions go, given which terms are equal. Equality is the library's business. This decides only
/// whether the file's names and scopes allow one definition to stand in for another.
struct Plan {
  struct Fate {
    Index replacement = none;      ///< The definition that takes its place.
    Reason reason = Reason::none;  ///< Why it stays, if it looks like an earlier one.
    bool is_gone = false;          ///< It is replaced, or lies in a subgraph of one that is.
  };

  /// The declaration that a use of `value` names afterwards.
  [[nodiscard]] Index new_value(const Source& source, Index value) const;

  std::vector<Fate> fates;  ///< For each definition.
};

enum class Names : std::uint8_t { any, never_longer };

Plan plan_merges(const Source& source, const Tensors& tensors, const Lifted& lifted, Names names);

}  // namespace congru::formats::onnx
