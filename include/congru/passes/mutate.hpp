#pragma once

#include <congru/passes/environment.hpp>
#include <congru/structure/pattern.hpp>
#include <congru/structure/rewrite.hpp>

namespace congru {
namespace detail {

class Engine;

}  // namespace detail

/// Where a callback of `mutate` stands. It lasts for that call.
///
/// What a callback asks here decides whether its result serves a shared node's other places: see `mutate`.
class Cursor {
 public:
  explicit Cursor(detail::Engine& engine) : engine_(engine) {}
  Cursor(const Cursor&) = delete;
  Cursor& operator=(const Cursor&) = delete;

  /// The node as it was before any callback, and before its children changed.
  [[nodiscard]] const Node& original() const;
  /// It is an error if that is not a `T`.
  template <class T>
  [[nodiscard]] const T& original() const {
    return *cast<T>(ref_to(original()));
  }

  /// The nodes around it, as they were entered. The parent is one step up. Null beyond the root.
  [[nodiscard]] const Node* ancestor(std::size_t steps) const;
  [[nodiscard]] const Node* parent() const { return ancestor(1); }
  /// The nearest of them that is a `T`, or null.
  template <class T>
  [[nodiscard]] const T* enclosing() const {
    return static_cast<const T*>(enclosing(detail::class_of<T>()));
  }

  [[nodiscard]] const Node* enclosing(const NodeType& type) const;
  /// The name of the parent's field that holds this node. Empty at the root.
  [[nodiscard]] std::string_view field() const { return holder().first; }
  /// Its place in that field, if the field is a list.
  [[nodiscard]] std::optional<std::size_t> index() const { return holder().second; }

  /// The value that holds around this node. The reference lasts for the pass.
  template <std::derived_from<detail::AnyEnvironment> E>
  [[nodiscard]] const typename E::Value& environment(const E& environment) const {
    return *static_cast<const typename E::Value*>(value_of(environment));
  }

  /// How many readers a node has now, with all that the pass has changed so far. `x + x` reads `x` twice.
  [[nodiscard]] std::size_t uses(const Node& node) const;
  template <class T>
  [[nodiscard]] std::size_t uses(const Ref<T>& node) const {
    return uses(*node);
  }

  /// The node, as it was entered, whose fields bind that variable here. Null if the variable is free.
  [[nodiscard]] const Node* binder(const Node& variable) const;
  /// The term that the variable is `assigned`, as the pass has left it. Null if there is none.
  template <class T = Node>
  [[nodiscard]] Ref<T> definition(const Node& variable) const {
    return cast<T>(Ref<>(assigned(variable)));
  }

  /// As `congru::match`, but `through` sees the definitions in scope. The result lasts for this call.
  [[nodiscard]] std::optional<Match> match(const Pattern& pattern, const Node& node) const;

  /// Later uses of the variable become `term`, to the end of its scope. On entering its binder, that is all of them.
  /// No callback sees the term, unless it is the variable's own `assigned` value: that stands as the pass leaves it.
  void map(const Ref<>& variable, const Ref<>& term);
  /// On entering: no other callback sees this node, or what is in it. Its variables still follow their binders.
  void skip();

 private:
  [[nodiscard]] const Node* assigned(const Node& variable) const;
  [[nodiscard]] std::pair<std::string_view, std::optional<std::size_t>> holder() const;
  [[nodiscard]] const void* value_of(const detail::AnyEnvironment& environment) const;

  detail::Engine& engine_;
};

namespace detail {

enum class Moment : std::uint8_t { enter, leave, use };

template <Moment at, class F>
struct Timed {
  F callback;
};

template <class Signature>
struct MutateSignature {
  static_assert(never<Signature>, "congru: a callback of mutate takes a node by const reference, and maybe a Cursor&");
  using Parameter = Node;
  using Result = void;
  static constexpr bool takes_cursor = false;
};
template <class F>
  requires requires { &F::operator(); }
struct MutateSignature<F> : MutateSignature<decltype(&F::operator())> {};
template <class R, std::derived_from<Node> T, class... More>
  requires(sizeof...(More) <= 1 && (std::is_convertible_v<Cursor&, More> && ...))
struct MutateSignature<R (*)(const T&, More...)> {
  using Parameter = T;
  using Result = R;
  static constexpr bool takes_cursor = sizeof...(More) == 1;
};
template <class R, class... A>
struct MutateSignature<R (*)(A...) noexcept> : MutateSignature<R (*)(A...)> {};
template <class R, class C, bool no_throw, class... A>
struct MutateSignature<R (C::*)(A...) noexcept(no_throw)> : MutateSignature<R (*)(A...)> {};
template <class R, class C, bool no_throw, class... A>
struct MutateSignature<R (C::*)(A...) const noexcept(no_throw)> : MutateSignature<R (*)(A...)> {};

template <class F>
struct Mutation : MutateSignature<F> {
  static constexpr Moment moment = Moment::leave;
  static auto& callback(auto& given) { return given; }
};
template <Moment at, class F>
struct Mutation<Timed<at, F>> : MutateSignature<F> {
  static constexpr Moment moment = at;
  static auto& callback(auto& given) { return given.callback; }
};

/// What the first callback for that moment and this kind of node returns.
template <Moment moment, class... Callbacks>
Ref<> dispatch_at(const Node& node, Cursor& cursor, Callbacks&... callbacks) {
  Ref<> result;
  [[maybe_unused]] const auto attempt = [&]<class F>(F& given) {
    using Traits = Mutation<std::decay_t<F>>;
    using T = typename Traits::Parameter;
    auto& callback = Traits::callback(given);
    const auto call = [&](auto&... more) {
      if constexpr (!std::is_invocable_v<decltype(callback), const T&, decltype(more)...>) {
        return;  // `MutateSignature` has said what is wrong.
      } else if constexpr (std::is_void_v<typename Traits::Result>) {
        callback(static_cast<const T&>(node), more...);
      } else if constexpr (!std::is_convertible_v<typename Traits::Result, Ref<>>) {
        static_assert(never<F>,
                      "congru: a callback returns one Ref, null or nothing; to put several nodes in a list, replace "
                      "the node that holds it");
      } else {
        result = callback(static_cast<const T&>(node), more...);
      }
    };
    if (Traits::moment != moment || !is_a<T>(type_of(node))) return false;
    if constexpr (Traits::takes_cursor) {
      return call(cursor), true;
    } else {
      return call(), true;
    }
  };
  (void)(attempt(callbacks) || ...);
  return result;
}

using MutateCallback = FunctionRef<Ref<>(const Node&, Cursor&)>;

/// Each may be null.
struct MutateCallbacks {
  const MutateCallback* enter;
  const MutateCallback* leave;
  const MutateCallback* use;
  bool take_cursor;
  /// The types that they take on entering or leaving, and without a Cursor at a use too.
  FunctionRef<TypeMask()> types;
};

void mutate(const FieldType& type, void* value, const MutateCallbacks& callbacks);

}  // namespace detail

/// For `mutate`: the callback runs before the node's children. The pass goes on into a replacement.
template <class F>
[[nodiscard]] detail::Timed<detail::Moment::enter, std::decay_t<F>> on_enter(F&& callback) {
  return {std::forward<F>(callback)};
}

/// For `mutate`: the callback runs at each use of a variable, and replaces only that.
template <class F>
[[nodiscard]] detail::Timed<detail::Moment::use, std::decay_t<F>> on_use(F&& callback) {
  return {std::forward<F>(callback)};
}

/// `rewrite` with context. A callback takes a node, and may take a `Cursor&`. It returns a replacement, null or
/// nothing.
///
/// A plain callback runs on leaving a node, whose children are done. If their change fails the node's check, the
/// callback gets an unchecked draft, and the error stands only if it returns null. A variable is left once, where it is
/// defined, and its uses follow. It is an error if the result uses a variable whose binder is gone.
///
/// A shared node is visited once for each different set of answers that the Cursor gave inside it, and equal results
/// stay shared. So a callback that depends on its place must learn that from the Cursor.
template <class T, class... Callbacks>
[[nodiscard]] auto mutate(const T& root, Callbacks&&... callbacks) {
  using namespace detail;
  using Result = typename Widest<T, typename Mutation<std::decay_t<Callbacks>>::Result...>::type;
  const auto enter = [&](const Node& node, Cursor& at) { return dispatch_at<Moment::enter>(node, at, callbacks...); };
  const auto leave = [&](const Node& node, Cursor& at) { return dispatch_at<Moment::leave>(node, at, callbacks...); };
  const auto use = [&](const Node& node, Cursor& at) { return dispatch_at<Moment::use>(node, at, callbacks...); };
  const MutateCallback all[] = {enter, leave, use};
  const auto at = [&](Moment moment) {
    return ((Mutation<std::decay_t<Callbacks>>::moment == moment) || ...) ? &all[static_cast<int>(moment)] : nullptr;
  };
  const bool take_cursor = (Mutation<std::decay_t<Callbacks>>::takes_cursor || ...);
  const auto types = [] { return (types_under<typename Mutation<std::decay_t<Callbacks>>::Parameter>() | ... | 0U); };
  return edited<Result>(root, [&](const FieldType& type, void* value) {
    detail::mutate(type, value, {at(Moment::enter), at(Moment::leave), at(Moment::use), take_cursor, types});
  });
}

/// An equal term in which each binder has new variables, as for inlining it. Free variables stay.
template <class T>
[[nodiscard]] T freshen(const T& root) {
  return detail::edited<T>(root, detail::freshen);
}

}  // namespace congru
