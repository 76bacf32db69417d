#pragma once

#include <congru/structure/pin.hpp>

#include "classes.hpp"

namespace congru::python {

/// A mapping from classes to functions, or one function for all nodes. A node goes to the first that takes its class.
class Callbacks {
 public:
  explicit Callbacks(nb::handle given) {
    if (given.is_none()) return;
    if (PyCallable_Check(given.ptr()) != 0) {
      all_.emplace_back(nullptr, nb::borrow(given));
      return;
    }
    for (const auto [cls, function] : to_dict(given)) all_.emplace_back(class_at(cls).family, nb::borrow(function));
  }

  /// Null if there is none for it, and None if the node is to stay. More arguments follow the node.
  template <class... More>
  nb::object operator()(const Node& node, More... more) const {
    for (const auto& [family, function] : all_) {
      if ((family && !is_a(type_of(node), *family)) || type_of(node).identity == Identity::box) continue;
      const nb::object object = wrap(node);
      const nb::object result = call(function, object, more...);
      // A node that failed its check comes as a copy. If the result holds that, the failure stands.
      const Node* given = node_in(object);
      const bool is_draft_kept = given != &node && is_held_by_others(*given);
      return result.is(object) || is_draft_kept ? nb::none() : result;
    }
    return {};
  }

  [[nodiscard]] congru::detail::TypeMask types() const {
    congru::detail::TypeMask taken = 0;
    for (const auto& [family, function] : all_) taken |= congru::detail::types_under(family);
    return taken;
  }

  /// Each function, with the family that it takes. Null stands for all.
  [[nodiscard]] const std::vector<std::pair<const NodeType*, nb::object>>& all() const { return all_; }

 private:
  /// Whether anything holds the node but its Python object.
  static bool is_held_by_others(const Node& node) {
    congru::detail::release_dead_pins();
    return congru::detail::holders_but_pins(node) > 1;
  }

  std::vector<std::pair<const NodeType*, nb::object>> all_;
};

/// What a callback returned, as a replacement. Null keeps the node.
inline Ref<> replacement(const nb::object& result) {
  return !result || result.is_none() ? nullptr
                                     : ref_to(required_node(result, "what a callback returns, unless it is None,"));
}

/// A node's `neighbours`. Python has no object for the box around a container, so a box gives way to its own.
template <class Neighbours>
Array<Ref<>> through_boxes(const Node& node, const Neighbours& neighbours) {
  Array<Ref<>> found;
  std::vector<Ref<>> pending;
  const auto expand = [&](const Node& one) {
    const Array<Ref<>> next = neighbours(one);
    pending.insert(pending.end(), std::make_reverse_iterator(next.end()), std::make_reverse_iterator(next.begin()));
  };
  for (expand(node); !pending.empty();) {
    Ref<> next = std::move(pending.back());
    pending.pop_back();
    type_of(*next).identity == Identity::box ? expand(*next) : found.push_back(std::move(next));
  }
  return found;
}

/// Lends a Python object something that lasts only for one call.
template <class T>
class Loan {
 public:
  Loan(T*& slot, T& value) : slot_(slot), before_(std::exchange(slot, &value)) {}
  Loan(const Loan&) = delete;
  Loan& operator=(const Loan&) = delete;
  ~Loan() { slot_ = before_; }

 private:
  T*& slot_;
  T* before_;
};

}  // namespace congru::python
