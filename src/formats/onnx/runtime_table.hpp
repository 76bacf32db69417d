// What ONNX Runtime and its quantisers do to an operator's operands, beyond reading them.
#pragma once

#include <cstdint>
#include <string_view>

namespace congru::formats::onnx {

/// Some of a node's inputs. The last bit stands for all later ones.
struct Positions {
  [[nodiscard]] constexpr bool has(std::size_t position) const {
    return (bits >> (position < 31 ? position : 31) & 1U) != 0;
  }

  std::uint32_t bits = 0;
};

/// A bit for each row of a table of fusions.
using Fusions = std::uint32_t;

struct RuntimeFacts {
  /// Takes in an operator of the function that this stands for, which the runtime inlines.
  void absorb(const RuntimeFacts& inner);

  Positions written;   ///< Its kernel stores results in them.
  Positions own_name;  ///< A constant there must have this reader alone.
  Positions shape;     ///< Their values decide the shape of a result.

  Fusions anchors = 0;       ///< Those that it is the heart of.
  Fusions members = 0;       ///< Those that it may take part in.
  Fusions early_first = 0;   ///< Those that run before the runtime's own CSE, where it feeds the other node.
  Fusions early_second = 0;  ///< The same, where it is that other node.

  bool may_vanish = false;       ///< It may be replaced by its first input.
  bool holds_vanishing = false;  ///< It may vanish, or is a function of which a part may.
  bool is_view = false;          ///< Its result may lie in the memory of its first input.
  bool is_opaque = false;        ///< It may fuse with any neighbour, and care about any operand.
};

inline constexpr RuntimeFacts no_runtime_facts;

RuntimeFacts runtime_facts(std::string_view domain, std::string_view name);

}  // namespace congru::formats::onnx
