#pragma once

#include <congru/passes/environment.hpp>

#include "callbacks.hpp"

namespace congru::python {

/// Any hashable value.
struct Held {
  struct Hash {
    std::uint64_t operator()(const Held& value) const { return congru::Hash{}(nb::hash(value.object)); }
  };
  struct Equal {
    bool operator()(const Held& a, const Held& b) const {
      return a.object.is(b.object) || (a.object.type().is(b.object.type()) && a.object.equal(b.object));
    }
  };

  nb::object object;
};

/// The `environment` argument of a pass, for as long as that runs on this thread.
class PassEnvironment {
 public:
  using Native = Environment<Held, Held::Hash, Held::Equal>;

  /// `given` is a `congru.Environment`, or None.
  explicit PassEnvironment(nb::handle given) {
    if (given.is_none()) return;
    native_.emplace(Held{given.attr("initial")});
    const Callbacks handlers(given.attr("handlers"));
    for (const auto& handler : handlers.all()) {
      native_->add(handler.first,
                   [function = handler.second](const Node& node, std::string_view field, const Held& outer) {
                     return Held{call(function, wrap(node), nb::str(field.data(), field.size()), outer.object)};
                   });
    }
  }

  [[nodiscard]] const Native& native() const {
    if (!native_) throw Error("the pass was given no environment");
    return *native_;
  }
  static const Native& current() {
    if (!innermost) throw Error("only a pass has an environment");
    return innermost->native();
  }

 private:
  static inline thread_local PassEnvironment* innermost = nullptr;

  std::optional<Native> native_;
  Loan<PassEnvironment> loan_{innermost, *this};
};

}  // namespace congru::python
