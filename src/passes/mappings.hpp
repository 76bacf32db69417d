#pragma once

#include <congru/reflect/detail/memo.hpp>

#include "structure/scopes/scope_driver.hpp"

namespace congru::detail {

/// What callbacks on entering a binder have mapped its variables to. Each mapping waits for its own binder's
/// definition, which the serial number of the binder's frame tells from any other of that variable.
class Mappings {
 public:
  struct Mapping {
    const Node* term = nullptr;  ///< New, but for the variable itself.
    bool is_its_value = false;   ///< It stands for what the variable is assigned, as the pass will leave that.
  };

  /// The place for a mapping to that old term. Null unless the binder defines the variable.
  Mapping* place(std::uint32_t frame, const Node& binder, const Node& variable, const Node& term) {
    if (std::exchange(latest_, frame) != frame) {
      each_definition(fields_of(binder), true, [&](const Step& step) {
        places_.insert({frame, step.child.node, nullptr});
        places_.insert({frame, step.child.node, step.assigned});
      });
    }
    Mapping* own_value = places_.lookup({frame, &variable, &term});
    if (own_value) own_value->is_its_value = true;
    return own_value ? own_value : places_.lookup({frame, &variable, nullptr});
  }

  /// The one that waits for a definition, if there is one.
  std::optional<Mapping> take(std::uint32_t frame, const Node& variable, const Node* assigned) {
    for (const Node* value : {assigned, static_cast<const Node*>(nullptr)}) {
      Mapping* found = places_.lookup({frame, &variable, value});
      if (found && found->is_its_value) return *found;  // It holds for each definition with that value.
      if (found && found->term) return std::exchange(*found, {});
    }
    return std::nullopt;
  }

  [[nodiscard]] bool empty() const { return latest_ == 0; }

 private:
  Memo<std::tuple<std::uint32_t, const Node*, const Node*>, Mapping> places_;  // By frame, variable and assigned value.
  std::uint32_t latest_ = 0;
};

}  // namespace congru::detail
