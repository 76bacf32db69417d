// What `make` works out for a node, from its fields and its children's summaries.
#include "core/summary.hpp"

#include <fmt/format.h>

#include <atomic>
#include <unordered_map>

#include "core/process_lock.hpp"
#include "core/seed.hpp"

namespace congru {
namespace detail {
namespace {

std::uint64_t as_known(std::uint64_t hash) { return final_hash(hash) | Summary::known_bit | Summary::unattached_bit; }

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

  Summarizer() = default;
  /// Takes the children's full hashes from a list.
  explicit Summarizer(const std::uint64_t* given) : given_(given) {}

  Hashes of_node(const Node& node) {
    const NodeType& type = type_of(node);
    Hashes hashes{type.name_hash, type.name_hash};
    add_groups(hashes, type.fields, &node, 0);
    if (type.identity == Identity::distinct) hashes.add(reinterpret_cast<std::uintptr_t>(&node));
    hashes.add(0);  // The last field gets a second round of mixing too.
    return hashes;
  }

  Hashes of(const FieldType& type, const void* value) {
    if (type.kind != Kind::ref) return of_content(type, value);
    const Node* node = node_at(value);
    if (!node) return {0, 0};
    const Summary& summary = summary_of(*node);
    note(summary);
    height_ = std::max<unsigned>(height_, summary.height);
    has_variable |= summary.has_variable;
    is_open |= summary.is_open;
    has_unordered_definition_ |= summary.has_unordered_definition;
    return {given_ ? *given_++ : summary.known_hash(), summary.blind_hash};
  }

  [[nodiscard]] Summary finish(Hashes hashes) const {
    const unsigned height = std::min(Summary::tall, height_ + (binds_ ? 1U : 0U));
    return {.hash = height == 0 ? as_known(hashes.full) : 0,
            .blind_hash = final_hash(hashes.blind),
            .newest_variable = newest_variable & ((std::uint64_t{1} << 52U) - 1),
            .height = height & 31U,
            .binds = binds_,
            .has_variable = has_variable,
            .has_distinct = has_distinct,
            .has_wildcard = has_wildcard,
            .is_open = is_open,
            .has_unordered_definition = has_unordered_definition_,
            .is_sealed = true};
  }

  std::uint64_t newest_variable = 0;
  bool has_variable = false;
  bool has_distinct = false;
  bool has_wildcard = false;
  bool is_open = false;
  bool may_borrow = false;

 private:
  /// Goes on to the end of the record or of the scope that it is in, and returns where that is.
  std::size_t add_groups(Hashes& hashes, const FieldType& record, const void* value, std::size_t next) {
    may_borrow |= !record.derived.empty();
    for (; next < record.groups.size(); ++next) {
      const Field& field = record.parts[record.groups[next].part];
      switch (record.groups[next].is) {
        case FieldGroup::Is::field:
          hashes.add(of(field.type, at(value, field)));
          break;
        case FieldGroup::Is::ignored:
          note_ignored(field.type, at(value, field));
          break;
        case FieldGroup::Is::pair:
          add_pair(hashes, field.type, at(value, field), at(value, (&field)[1]));
          break;
        case FieldGroup::Is::multiset:
          hashes.add(of_unordered(field.type, at(value, field)));
          break;
        case FieldGroup::Is::definition:
          note_definition(field, at(value, field));
          hashes.add(of(field.type, at(value, field)));
          break;
        case FieldGroup::Is::open_scope:
          next = add_scope(hashes, record, value, next);
          break;
        case FieldGroup::Is::close_scope:
          return next;
      }
    }
    return next;
  }

  std::size_t add_scope(Hashes& hashes, const FieldType& record, const void* value, std::size_t start) {
    const std::pair outside(std::exchange(is_open, false), std::exchange(has_unordered_definition_, false));
    const std::size_t end = add_groups(hashes, record, value, start + 1);
    if (has_unordered_definition_) {
      throw Error(
          fmt::format("the scope at field '{}' has a definition in a commutative operand, a map or a set, "
                      "where nothing comes after it; bind those variables before them, with binds()",
                      record.parts[record.groups[start].part].name));
    }
    binds_ |= is_open;
    std::tie(is_open, has_unordered_definition_) = outside;
    return end;
  }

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
      add_groups(hashes, type, value, 0);
    } else {
      hashes.add(type.count(value));
      each_part(type, value, [&](const FieldType& part, const void* address) { hashes.add(of(part, address)); });
    }
    return hashes;
  }

  Hashes of_operand(const FieldType& type, const void* value) {
    const bool was_open = std::exchange(is_open, false);
    const Hashes hashes = of(type, value);
    has_unordered_definition_ |= is_open;
    is_open |= was_open;
    return hashes;
  }

  Hashes of_unordered(const FieldType& type, const void* value) {
    Hashes sum{0, 0};
    each_element(type, value, [&](const void* element) {
      Hashes mixed{hash_start, hash_start};
      mixed.add(of_operand(element_type(type), element));
      mixed.add(0);  // One round is close to linear, and sums of small integers would collide.
      sum = {sum.full + mixed.full, sum.blind + mixed.blind};
    });
    return sum;
  }

  void add_pair(Hashes& hashes, const FieldType& type, const void* first, const void* second) {
    const Hashes a = of_operand(type, first);
    const Hashes b = of_operand(type, second);
    hashes.add({std::min(a.full, b.full), std::min(a.blind, b.blind)});
    hashes.add({std::max(a.full, b.full), std::max(a.blind, b.blind)});
  }

  void note_definition(const Field& field, const void* value) {
    const auto check = [&](const void* ref) {
      const Node* node = node_at(ref);
      is_open = true;
      if (node && is_variable(*node)) return;
      throw Error(
          fmt::format("field '{}' must bind a variable, not {}", field.name, node ? type_of(*node).name : "null"));
    };
    field.type.kind == Kind::ref ? check(value) : each_element(field.type, value, check);
  }

  void note(const Summary& summary) {
    newest_variable = std::max<std::uint64_t>(newest_variable, summary.newest_variable);
    has_distinct |= summary.has_distinct;
    has_wildcard |= summary.has_wildcard;
  }

  void note_ignored(const FieldType& type, const void* value) {
    may_borrow |= !is_scalar(type.kind);
    each_child(type, value, [&](Child child) { note(summary_of(*child.node)); });
  }

  const std::uint64_t* given_ = nullptr;
  unsigned height_ = 0;
  bool binds_ = false;
  bool has_unordered_definition_ = false;
};

void own_borrowed(const FieldType& type, const void* value) {
  if (type.kind == Kind::string) {
    const_cast<String&>(view_as<String>(value)).own();
  } else if (type.kind == Kind::bytes) {
    const_cast<Bytes&>(view_as<Bytes>(value)).own();
  } else if (type.kind != Kind::ref && !is_leaf(type.kind)) {
    each_part(type, value, own_borrowed);
    for (const Field& field : type.derived) own_borrowed(field.type, at(value, field));
  }
}

/// Needs the InnerLock. Never destroyed, like the nodes of static objects.
auto& attachments() {
  static auto& all = *new std::unordered_map<const Node*, std::shared_ptr<void>>;
  return all;
}

std::atomic_ref<std::uint64_t> hash_word(const Node& node) { return std::atomic_ref(summary_of(node).hash); }

}  // namespace

Summary summarize(const FieldType& type, const void* value) {
  Summarizer summarizer;
  const Summarizer::Hashes hashes = summarizer.of(type, value);
  return summarizer.finish(hashes);
}

std::uint64_t hash_with(const Node& node, std::span<const std::uint64_t> children) {
  return as_known(Summarizer(children.data()).of_node(node).full);
}

std::uint64_t hash_with(AnyView value, std::span<const std::uint64_t> children) {
  return as_known(Summarizer(children.data()).of(*value.type, value.data).full);
}

std::uint64_t remember_hash(const Node& node, std::uint64_t hash) {
  std::uint64_t unknown = 0;
  hash_word(node).compare_exchange_strong(unknown, as_known(hash), std::memory_order_relaxed);
  return as_known(hash);
}

void attach(const Node& node, std::shared_ptr<void> work) {
  const InnerLock lock;
  attachments()[&node].swap(work);
  hash_word(node).fetch_and(~Summary::unattached_bit, std::memory_order_relaxed);
}

std::shared_ptr<void> take_attachment(const Node& node) noexcept {
  if (!has_attachment(node)) return nullptr;
  const InnerLock lock;
  hash_word(node).fetch_or(Summary::unattached_bit, std::memory_order_relaxed);
  auto entry = attachments().extract(&node);
  return entry ? std::move(entry.mapped()) : nullptr;
}

}  // namespace detail

Ref<> seal(const NodeType& type, Node* node) {
  auto& header = const_cast<detail::Header&>(detail::header(*node));
  header.type = &type;
  Ref<> result(detail::Adopt{}, node);

  detail::Summarizer summarizer;
  const detail::Summarizer::Hashes hashes = summarizer.of_node(*node);
  if (summarizer.may_borrow) detail::own_borrowed(type.fields, node);
  summarizer.has_distinct |= type.identity == Identity::distinct;
  summarizer.has_wildcard |= type.identity == Identity::wildcard;
  if (type.identity == Identity::variable) {
    if (summarizer.is_open) throw Error(fmt::format("the fields of the variable {} cannot define another", type.name));
    static std::atomic<std::uint64_t> variables = 0;
    summarizer.newest_variable = ++variables;
    summarizer.has_variable = true;
  }
  header.summary = summarizer.finish(hashes);
  if (type.identity == Identity::variable)
    header.summary.hash = detail::as_known(hash_value(std::pair(type.name_hash, summarizer.newest_variable)));
  return result;
}

}  // namespace congru
