#pragma once

#include <congru/containers/map.hpp>
#include <congru/core/node.hpp>
#include <deque>
#include <functional>

namespace congru {
namespace detail {

/// What a pass sees of an `Environment`, whatever the type of its values.
class AnyEnvironment {
 public:
  /// The different values that one pass has met, by number. The initial one is 0.
  class Values {
   public:
    virtual ~Values() = default;
    virtual std::uint32_t inside(const Node& node, std::string_view field, std::uint32_t outer) = 0;
    [[nodiscard]] virtual const void* at(std::uint32_t number) const = 0;
  };

  virtual ~AnyEnvironment() = default;
  [[nodiscard]] virtual bool takes(const NodeType& type) const = 0;
  [[nodiscard]] virtual std::unique_ptr<Values> start() const = 0;
};

}  // namespace detail

/// What holds at a place, worked out from the root down: the conditions of the branches around it, for one. A callback
/// reads it with `Cursor::environment` or `Match::environment`. It must outlive the pass, and may serve many at once.
///
/// A handler takes a node, the name of one of its fields, and the value around the node. It returns the value inside
/// that field. The node's earlier fields are as the pass has left them. A node goes to the first handler that takes its
/// type.
template <class T, class ValueHash = Hash, class ValueEqual = Equal>
class Environment : public detail::AnyEnvironment {
 public:
  using Value = T;
  using Handler = std::function<T(const Node&, std::string_view, const T&)>;

  template <class... Handlers>
  explicit Environment(T initial, Handlers... handlers) : initial_(std::move(initial)) {
    (add(std::function(std::move(handlers))), ...);
  }

  /// Adds a handler for a type that is known only at run time. Null stands for every type.
  void add(const NodeType* type, Handler handler) { handlers_.emplace_back(type, std::move(handler)); }

  [[nodiscard]] bool takes(const NodeType& type) const override { return handler_for(type) != nullptr; }
  [[nodiscard]] std::unique_ptr<Values> start() const override { return std::make_unique<Table>(*this); }

 private:
  class Table : public Values {
   public:
    explicit Table(const Environment& environment) : environment_(environment) { number(environment.initial_); }

    std::uint32_t inside(const Node& node, std::string_view field, std::uint32_t outer) override {
      return number((*environment_.handler_for(type_of(node)))(node, field, values_[outer]));
    }
    [[nodiscard]] const void* at(std::uint32_t number) const override { return &values_[number]; }

   private:
    std::uint32_t number(T value) {
      const std::uint32_t found = numbers_.get_or_set(value, static_cast<std::uint32_t>(values_.size()));
      if (found == values_.size()) values_.push_back(std::move(value));
      return found;
    }

    const Environment& environment_;
    std::deque<T> values_;
    Map<T, std::uint32_t, ValueHash, ValueEqual> numbers_;
  };

  template <class Result, class N, class Name, class Outer>
  void add(std::function<Result(const N&, Name, Outer)> handler) {
    const NodeType* type = nullptr;
    if constexpr (!std::is_same_v<N, Node>) type = &detail::class_of<N>();
    add(type, [handler = std::move(handler)](const Node& node, std::string_view field, const T& outer) -> T {
      return handler(static_cast<const N&>(node), field, outer);
    });
  }

  [[nodiscard]] const Handler* handler_for(const NodeType& type) const {
    for (const auto& [taken, handler] : handlers_) {
      if (!taken || is_a(type, *taken)) return &handler;
    }
    return nullptr;
  }

  T initial_;
  std::vector<std::pair<const NodeType*, Handler>> handlers_;
};

}  // namespace congru
