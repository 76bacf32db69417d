// The birth and death of nodes.
#include <fmt/format.h>

#include <atomic>

#include "core/fields.hpp"
#include "core/seed.hpp"

namespace congru {
namespace detail {
namespace {

/// Computes both hashes of a value in one pass.
class Summarizer {
 public:
  struct Hashes {
    std::uint64_t full;
    std::uint64_t blind;

    void add(std::uint64_t word) { add({word, word}); }
    void add(Hashes other) {
      full = hash_combine(full, other.full);
      blind = hash_combine(blind, other.blind);
    }
  };

  void add_fields(Hashes& hashes, Fields fields, const void* record) {
    for (std::size_t i = 0; i < fields.size(); ++i) {
      const Field& field = fields[i];
      const void* value = at(record, field);
      switch (field.role) {
        case Role::counted:
        case Role::contents:
          hashes.add(of(field.type, value));
          break;
        case Role::pair:
          add_pair(hashes, of(field.type, value), of(field.type, at(record, fields[i + 1])));
          break;
        case Role::paired:
          break;
        case Role::multiset:
          hashes.add(of_unordered(field.type, value));
          break;
        case Role::ignored:
          note_ignored(field.type, value);
          break;
        case Role::binder:
          add_binder(hashes, fields.subspan(i, field.scope + 1), record);
          i += field.scope;
          break;
      }
    }
  }

  Hashes of(const FieldType& type, const void* value) {
    if (type.kind != Kind::ref) return of_content(type, value);
    const Node* node = node_at(value);
    if (!node) return {0, 0};
    note(*node);
    return {summary_of(*node).hash, summary_of(*node).blind_hash};
  }

  [[nodiscard]] Summary finish(Hashes hashes) const {
    Summary summary{final_hash(hashes.full), final_hash(hashes.blind)};
    summary.newest_variable = newest_variable & ((std::uint64_t{1} << 62U) - 1);
    summary.has_distinct = has_distinct;
    summary.has_wildcard = has_wildcard;
    return summary;
  }

  std::uint64_t newest_variable = 0;
  bool has_distinct = false;
  bool has_wildcard = false;
  bool may_borrow = false;

 private:
  Hashes of_content(const FieldType& type, const void* value) {
    if (is_leaf(type.kind)) {
      may_borrow |= type.kind == Kind::string ? view_as<String>(value).is_borrowed()
                                              : type.kind == Kind::bytes && view_as<Bytes>(value).is_borrowed();
      const std::uint64_t word = leaf_hash(type, value);
      return {word, word};
    }
    if (type.kind == Kind::unordered) return of_unordered(type, value);
    Hashes hashes{hash_start, hash_start};
    if (type.kind == Kind::record) {
      add_fields(hashes, type.parts, value);
    } else {
      hashes.add(type.count(value));
      each_part(type, value, [&](const FieldType& part, const void* address) { hashes.add(of(part, address)); });
    }
    return hashes;
  }

  Hashes of_unordered(const FieldType& type, const void* value) {
    Hashes sum{0, 0};
    each_element(type, value, [&](const void* element) {
      Hashes mixed{hash_start, hash_start};
      mixed.add(of(element_type(type), element));
      mixed.add(0);  // One round is close to linear, and sums of small integers would collide.
      sum = {sum.full + mixed.full, sum.blind + mixed.blind};
    });
    return sum;
  }

  static void add_pair(Hashes& hashes, Hashes a, Hashes b) {
    hashes.add({std::min(a.full, b.full), std::min(a.blind, b.blind)});
    hashes.add({std::max(a.full, b.full), std::max(a.blind, b.blind)});
  }

  /// Renaming must not change the hash, so a scope contributes only its blind one.
  void add_binder(Hashes& hashes, Fields fields, const void* record) {
    const Field& binder = fields.front();
    const auto check = [&](const void* ref) {
      const Node* node = node_at(ref);
      if (node && is_variable(*node)) return;
      throw Error(
          fmt::format("field '{}' must bind a variable, not {}", binder.name, node ? type_of(*node).name : "null"));
    };
    if (binder.type.kind == Kind::ref) {
      check(at(record, binder));
    } else {
      each_element(binder.type, at(record, binder), check);
    }
    Hashes scope = of(binder.type, at(record, binder));
    add_fields(scope, fields.subspan(1), record);
    hashes.add(scope.blind);
  }

  void note(const Node& node) {
    const Summary& summary = summary_of(node);
    newest_variable = std::max<std::uint64_t>(newest_variable, summary.newest_variable);
    has_distinct |= summary.has_distinct;
    has_wildcard |= summary.has_wildcard;
  }

  void note_ignored(const FieldType& type, const void* value) {
    may_borrow |= !is_scalar(type.kind);
    each_child(type, value, [&](Child child) { note(*child.node); });
  }
};

void own_borrowed(const FieldType& type, const void* value) {
  if (type.kind == Kind::string) {
    const_cast<String&>(view_as<String>(value)).own();
  } else if (type.kind == Kind::bytes) {
    const_cast<Bytes&>(view_as<Bytes>(value)).own();
  } else if (type.kind >= Kind::record) {
    each_part(type, value, own_borrowed);
  }
}

/// Nested destruction is cut off at this depth, and the rest waits in a list.
constexpr int destruction_depth_limit = 16;

struct Destruction {
  int depth;
  const Node* waiting;  // Linked through the dead nodes' hashes, so freeing never allocates.
};
constinit thread_local Destruction destruction{};

Header& mutable_header(const Node& node) { return const_cast<Header&>(header(node)); }

}  // namespace

Summary summarize(const FieldType& type, const void* value) {
  Summarizer summarizer;
  return summarizer.finish(summarizer.of(type, value));
}

void destroy(const Node* node) noexcept {
  Destruction& state = destruction;
  if (state.depth == destruction_depth_limit) {
    mutable_header(*node).summary.hash = std::bit_cast<std::uint64_t>(std::exchange(state.waiting, node));
    return;
  }
  ++state.depth;
  type_of(*node).hooks.destroy(node);
  while (state.depth == 1 && state.waiting) {
    node = std::exchange(state.waiting, std::bit_cast<const Node*>(summary_of(*state.waiting).hash));
    type_of(*node).hooks.destroy(node);
  }
  --state.depth;
}

}  // namespace detail

Ref<> seal(const NodeType& type, Node* node) {
  detail::Header& header = detail::mutable_header(*node);
  header.type = &type;
  Ref<> result(detail::Adopt{}, node);

  detail::Summarizer summarizer;
  detail::Summarizer::Hashes hashes{type.name_hash, type.name_hash};
  summarizer.add_fields(hashes, type.fields.parts, node);
  if (summarizer.may_borrow) detail::own_borrowed(type.fields, node);

  if (type.identity == Identity::variable) {
    static std::atomic<std::uint64_t> variables = 0;
    summarizer.newest_variable = ++variables;
    hashes.full = hash_combine(hashes.full, summarizer.newest_variable);
  } else if (type.identity == Identity::distinct) {
    summarizer.has_distinct = true;
    hashes.add(reinterpret_cast<std::uintptr_t>(node));
  } else if (type.identity == Identity::wildcard) {
    summarizer.has_wildcard = true;
  }
  hashes.add(0);  // The last field gets a second round of mixing too.
  header.summary = summarizer.finish(hashes);
  return result;
}

Ref<> make_node(const NodeType& type, const Node* original, FunctionRef<void(Node&)> write) {
  std::unique_ptr<Node, decltype(type.hooks.destroy)> node(type.hooks.create(type, original), type.hooks.destroy);
  write(*node);
  if (original && type.hooks.rebuilt_from) type.hooks.rebuilt_from(*node, *original);
  if (type.hooks.prepare) type.hooks.prepare(*node);
  return seal(type, node.release());
}

}  // namespace congru
