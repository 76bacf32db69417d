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

// Traits are merged as whole words. Setting single bits and then reading the word would stall the processor.
[[gnu::always_inline]] inline std::uint64_t word_of(Traits traits) { return std::bit_cast<std::uint64_t>(traits); }
constexpr Traits serial_bits{.newest_variable = (std::uint64_t{1} << 51U) - 1};
constexpr Traits height_bits{.height = 31};
constexpr Traits open_bit{.is_open = true};
constexpr Traits unordered_bit{.has_unordered_definition = true};
constexpr Traits payload_bit{.has_payload = true};
constexpr Traits binds_bit{.binds = true};
constexpr Traits scoped_bits{.is_open = true, .has_unordered_definition = true};
constexpr Traits bits_of_any_child{.has_distinct = true, .has_wildcard = true, .has_payload = true};

[[noreturn]] void fail_definition(const Field& field, const Node* node) {
  throw Error(fmt::format("field '{}' must bind a variable, not {}", field.name, node ? type_of(*node).name : "null"));
}

[[noreturn]] void fail_unordered(const FieldType& record, const FieldGroup& scope_end) {
  throw Error(
      fmt::format("the scope at field '{}' has a definition in a commutative operand, a map or a set, "
                  "where nothing comes after it; bind those variables before them, with binds()",
                  record.parts[scope_end.part].name));
}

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

  [[gnu::always_inline]] Hashes of_node(const Node& node) {
    const NodeType& type = type_of(node);
    Hashes hashes{type.name_hash, type.name_hash};
    add_groups(hashes, type.fields, &node);
    if (type.identity == Identity::distinct) hashes.add(reinterpret_cast<std::uintptr_t>(&node));
    hashes.add(0);  // The last field gets a second round of mixing too.
    return hashes;
  }

  [[gnu::always_inline]] Hashes of(const FieldType& type, const void* value) {
    return type.kind == Kind::ref ? of_handle(value) : of_content(type, value);
  }

  [[gnu::always_inline]] void finish(Hashes hashes, Summary& summary) const {
    const std::uint64_t height =
        std::min(word_of({.height = Summary::tall}), height_ + (binds_ != 0 ? word_of({.height = 1}) : 0));
    const std::uint64_t inherited = any_ & ~(word_of(serial_bits) | word_of(height_bits) | word_of(binds_bit));
    static_cast<Traits&>(summary) =
        std::bit_cast<Traits>(inherited | newest_variable_ | height | binds_ | word_of({.is_sealed = true}));
    summary.hash = height == 0 ? as_known(hashes.full) : 0;
    summary.blind_hash = final_hash(hashes.blind);
  }

  bool may_borrow = false;

 private:
  [[nodiscard]] bool has(Traits bit) const { return (any_ & word_of(bit)) != 0; }

  [[gnu::always_inline]] Hashes of_handle(const void* handle) {
    const Node* node = node_at(handle);
    if (!node) return {0, 0};
    const Summary& summary = summary_of(*node);
    const std::uint64_t traits = word_of(summary);
    any_ |= traits;
    newest_variable_ = std::max(newest_variable_, traits & word_of(serial_bits));
    height_ = std::max(height_, traits & word_of(height_bits));
    return {given_ ? *given_++ : summary.known_hash(), summary.blind_hash};
  }

  [[gnu::always_inline]] void add_groups(Hashes& hashes, const FieldType& record, const void* value) {
    may_borrow |= !record.is_flat && !record.derived.empty();
    std::uint64_t outside = 0;  // For each open scope, two bits for what was open before it.
    for (const FieldGroup& group : groups_of(record, value)) {
      const void* part = at(value, group.offset);
      if (group.is == FieldGroup::Is::field && group.kind == Kind::ref) {
        hashes.add(of_handle(part));
      } else if (group.is == FieldGroup::Is::field && is_scalar(group.kind)) {
        hashes.add(scalar_bits(group.size, part));
      } else if (group.is == FieldGroup::Is::definition && group.kind == Kind::ref) {
        note_definition(record, group, part);
        hashes.add(of_handle(part));
      } else if (group.is == FieldGroup::Is::open_scope) {
        outside = outside << 2U | (has(open_bit) ? 1U : 0U) | (has(unordered_bit) ? 2U : 0U);
        any_ &= ~word_of(scoped_bits);
      } else if (group.is == FieldGroup::Is::close_scope) {
        if (has(unordered_bit)) fail_unordered(record, group);
        if (has(open_bit)) binds_ = word_of(binds_bit);
        any_ &= ~word_of(scoped_bits);
        any_ |= ((outside & 1U) != 0 ? word_of(open_bit) : 0) | ((outside & 2U) != 0 ? word_of(unordered_bit) : 0);
        outside >>= 2U;
      } else if (group.is != FieldGroup::Is::ignored || !is_scalar(group.kind)) {
        Summarizer copy = *this;  // So that the cases above can keep this one in registers.
        hashes = copy.with_group(hashes, record, group, value);
        *this = copy;
      }
    }
  }

  Hashes with_group(Hashes hashes, const FieldType& record, const FieldGroup& group, const void* value) {
    const Field& field = record.parts[group.part];
    const void* part = at(value, field);
    if (group.is == FieldGroup::Is::definition)
      each_element(field.type, part, [&](const void* handle) { note_definition(record, group, handle); });
    if (group.is == FieldGroup::Is::ignored) {
      note_ignored(field.type, part);
    } else if (group.is == FieldGroup::Is::pair) {
      add_pair(hashes, field.type, part, at(value, (&field)[1]));
    } else {
      hashes.add(group.is == FieldGroup::Is::multiset ? of_unordered(field.type, part) : of_content(field.type, part));
    }
    return hashes;
  }

  Hashes of_content(const FieldType& type, const void* value) {
    if (is_leaf(type.kind)) {
      may_borrow |= type.kind == Kind::string ? view_as<String>(value).is_borrowed()
                                              : type.kind == Kind::bytes && view_as<Bytes>(value).is_borrowed();
      if (type.kind == Kind::bytes) any_ |= word_of(payload_bit);
      const std::uint64_t word = leaf_hash(type, value);
      return {word, word};
    }
    if (type.kind == Kind::unordered) return of_unordered(type, value);
    Hashes hashes{hash_start, hash_start};
    if (type.kind == Kind::record) {
      add_groups(hashes, type, value);
    } else {
      hashes.add(type.count(value));
      each_part(type, value, [&](const FieldType& part, const void* address) { hashes.add(of(part, address)); });
    }
    return hashes;
  }

  [[gnu::always_inline]] Hashes of_operand(const FieldType& type, const void* value) {
    const std::uint64_t was_open = any_ & word_of(open_bit);
    any_ ^= was_open;
    const Hashes hashes = of(type, value);
    any_ |= was_open | (has(open_bit) ? word_of(unordered_bit) : 0);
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

  [[gnu::always_inline]] void note_definition(const FieldType& record, const FieldGroup& group, const void* handle) {
    const Node* node = node_at(handle);
    if (!node || !is_variable(*node)) fail_definition(record.parts[group.part], node);
    any_ |= word_of(open_bit);
  }

  void note_ignored(const FieldType& type, const void* value) {
    may_borrow |= !type.is_flat;
    each_child(type, value, [&](Child child) {
      const std::uint64_t traits = word_of(summary_of(*child.node));
      newest_variable_ = std::max(newest_variable_, traits & word_of(serial_bits));
      any_ |= traits & word_of(bits_of_any_child);
    });
  }

  const std::uint64_t* given_ = nullptr;
  // Each as its bits in the word of traits.
  std::uint64_t any_ = 0;
  std::uint64_t newest_variable_ = 0;
  std::uint64_t height_ = 0;
  std::uint64_t binds_ = 0;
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

/// A number that no other variable has. Threads take them in batches.
std::uint64_t serial_after(std::uint64_t earlier) {
  constexpr std::uint64_t batch = 256;
  static std::atomic<std::uint64_t> taken = 0;
  static constinit thread_local std::uint64_t last = 0;
  if (last % batch == 0 || last < earlier) last = taken.fetch_add(batch, std::memory_order_relaxed);
  return ++last;
}

void note_identity(const NodeType& type, Summary& summary) {
  summary.has_distinct |= type.identity == Identity::distinct;
  summary.has_wildcard |= type.identity == Identity::wildcard;
  if (type.identity != Identity::variable) return;
  if (summary.is_open) throw Error(fmt::format("the fields of the variable {} cannot define another", type.name));
  const std::uint64_t serial = serial_after(summary.newest_variable);
  summary.newest_variable = serial & ((std::uint64_t{1} << 51U) - 1);
  summary.has_variable = true;
  summary.hash = as_known(hash_value(std::pair(type.name_hash, serial)));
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
  Summary summary;
  summarizer.finish(summarizer.of(type, value), summary);
  return summary;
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
  summarizer.finish(hashes, header.summary);
  if (type.identity != Identity::structural) detail::note_identity(type, header.summary);
  return result;
}

}  // namespace congru
