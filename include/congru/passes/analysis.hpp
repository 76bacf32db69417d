// What is true of a term, from the leaves up, kept from one pass to the next.
#pragma once

#include <congru/reflect/fold.hpp>
#include <congru/structure/parameter.hpp>
#include <congru/structure/pin.hpp>
#include <exception>
#include <functional>

namespace congru {
namespace detail {

/// Whether a fact is the last thing to hold the node that it is about. A binding overloads it for its own facts.
template <class Fact>
bool is_handle_to(const Fact& fact, const Node* node) {
  if constexpr (is_ref<Fact>) return fact.get() == node;
  return false;
}

}  // namespace detail

/// Gives each node a fact, such as its type or its range, that depends only on the term below it.
///
/// A handler takes a node and this object, which it asks about the node's parts. A node goes to the first handler that
/// takes its type, once for as long as the node lives. All of a term's nodes are analysed from the leaves up, so any
/// depth is fine. A node that has no handler, or whose handler throws, is an error only to those who ask for it.
/// One thread at a time may use an Analysis.
template <class Fact>
class Analysis {
 public:
  struct Handler {
    const NodeType* type;  ///< Null takes every node.
    std::function<Fact(const Node&, Analysis&)> compute;
  };

  /// For types that are known only at run time.
  explicit Analysis(std::vector<Handler> handlers) : handlers_(std::move(handlers)) {}
  /// Each is like `[](const Add& node, auto& of) { return of(node.lhs) + of(node.rhs); }`.
  template <class... F>
  explicit Analysis(F... functions) : handlers_{handler_of(std::move(functions))...} {}

  /// It takes a callback's draft too. Amortised O(1) for each node that it has not seen.
  Fact operator()(const Node& node) {
    if (table_->entries.size() + ++questions_ / questions_per_entry > collect_at_) collect();
    const Entry* entry = find(node);
    if (entry && entry->fact) return *entry->fact;
    if (const auto failure = entry ? entry->failure.lock() : nullptr) std::rethrow_exception(*failure);
    const Handler* handler = handler_for(node);
    if (!handler) throw Error("this analysis has no handler for " + type_of(node).printable_name);
    const Failures failures = analyse_below(node, entry ? Failed::is_retried : Failed::is_skipped);
    Fact fact = handler->compute(node, *this);
    if (detail::summary_of(node).is_sealed) enter(node).fact.emplace(fact);
    return fact;
  }
  template <class T>
  Fact operator()(const Ref<T>& node) {
    return (*this)(*node);
  }

  /// Forgets the nodes that nothing else holds. Questions do that too, often enough to keep memory linear.
  void collect() {
    // A fact's destructor may ask a question, so the table is never half swept.
    const std::unique_ptr<Table> old = std::exchange(table_, std::make_unique<Table>());
    questions_ = 0;
    for (auto entry = old->entries.rbegin(); entry != old->entries.rend(); ++entry) {
      using detail::is_handle_to;
      entry->pin->release_if_dead(entry->fact && is_handle_to(*entry->fact, entry->pin->node()) ? 1 : 0);
      if (!entry->pin->node()) entry->fact.reset();
    }
    for (Entry& entry : old->entries) {
      if (const Node* node = entry.pin->node()) table_->add(node, std::move(entry));
    }
    collect_at_ = 2 * table_->entries.size() + fewest_collected;
  }

  /// Shows each fact that it holds to a binding's garbage collector.
  void each_fact(FunctionRef<void(const Fact&)> visit) const {
    for (const Entry& entry : table_->entries) {
      if (entry.fact) visit(*entry.fact);
    }
  }

 private:
  static constexpr std::size_t fewest_collected = 256;
  static constexpr std::size_t questions_per_entry = 8;

  /// An exception may hold nodes, so it is kept only until the question that met it is answered.
  using Failures = std::vector<std::shared_ptr<std::exception_ptr>>;
  enum class Failed : std::uint8_t { is_skipped, is_retried };

  struct Entry {
    std::shared_ptr<detail::Pin> pin;
    std::optional<Fact> fact = {};
    std::weak_ptr<std::exception_ptr> failure = {};
  };
  struct Table {
    Entry& add(const Node* node, Entry entry) {
      entries.push_back(std::move(entry));
      places[node] = entries.size() - 1;
      return entries.back();
    }

    std::vector<Entry> entries;  // Children come before their parents.
    detail::Memo<const Node*, std::size_t> places;
  };

  template <class F>
  static Handler handler_of(F function) {
    using T = detail::FirstParameter<F, Analysis>;
    static_assert(std::is_base_of_v<Node, T>,
                  "congru: a handler takes a node and the analysis: (const Add&, auto& of)");
    const NodeType* type = nullptr;
    if constexpr (!std::is_same_v<T, Node>) type = &detail::class_of<T>();
    return {type, [function = std::move(function)](const Node& node, Analysis& of) mutable -> Fact {
              return function(static_cast<const T&>(node), of);
            }};
  }

  [[nodiscard]] const Handler* handler_for(const Node& node) const {
    if (type_of(node).identity == Identity::box) return nullptr;
    for (const Handler& handler : handlers_) {
      if (!handler.type || is_a(type_of(node), *handler.type)) return &handler;
    }
    return nullptr;
  }

  /// An entry whose pin has been released was for another node at that address.
  [[nodiscard]] Entry* find(const Node& node) {
    const std::size_t* place = table_->places.lookup(&node);
    return place && table_->entries[*place].pin->node() ? &table_->entries[*place] : nullptr;
  }

  Entry& enter(const Node& node) {
    Entry* entry = find(node);
    return entry ? *entry : table_->add(&node, {detail::Pin::of(node)});
  }

  /// Gives each node below this one an entry, so that its handler's questions are answered without recursion.
  Failures analyse_below(const Node& root, Failed failed) {
    Failures failures;
    const auto is_done = [&](const Node& node) -> std::optional<detail::Nothing> {
      const Entry* entry = find(node);
      if (!entry) return std::nullopt;
      const bool has_lost_failure = !entry->fact && entry->failure.expired() && handler_for(node);
      if (has_lost_failure && failed == Failed::is_retried) return std::nullopt;
      return detail::Nothing();
    };
    const auto analyse = [&](const Node& node, std::span<detail::Nothing> /*children*/) {
      try {
        std::optional<Fact> fact;
        if (const Handler* handler = handler_for(node)) fact.emplace(handler->compute(node, *this));
        Entry& entry = enter(node);
        if (fact && !entry.fact) entry.fact.emplace(*std::move(fact));
      } catch (const std::exception&) {
        failures.push_back(std::make_shared<std::exception_ptr>(std::current_exception()));
        enter(node).failure = failures.back();
      }
      return detail::Nothing();
    };
    detail::folder<detail::Nothing, detail::Remembers::nothing>(is_done, analyse).run({type_of(root).fields, &root});
    return failures;
  }

  std::vector<Handler> handlers_;
  std::unique_ptr<Table> table_ = std::make_unique<Table>();
  std::size_t questions_ = 0;  // Since the last collection.
  std::size_t collect_at_ = fewest_collected;
};

}  // namespace congru
