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
constexpr Traits serial_bits{.newest_variable = (std::uint64_t{1} << 50U) - 1};
constexpr Traits height_bits{.height = 31};
constexpr Traits open_bit{.is_open = true};
constexpr Traits unordered_bit{.has_unordered_definition = true};
constexpr Traits payload_bit{.has_payload = true};
constexpr Traits binds_bit{.binds = true};
constexpr Traits is_variable_bit{.is_variable = true};
constexpr Traits has_variable_bit{.has_variable = true};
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

/// Whether a string or a payload in the value is borrowed.
bool borrows(const FieldType& type, const void* value) {
  if (type.is_flat || type.kind == Kind::std_string) return false;
  if (type.kind == Kind::string) return view_as<String>(value).is_borrowed();
  if (type.kind == Kind::bytes) return view_as<Bytes>(value).is_borrowed();
  bool does = false;
  each_part(type, value, [&](const FieldType& part, const void* address) { does |= borrows(part, address); });
  for (const Field& field : type.derived) does |= borrows(field.type, at(value, field));
  return does;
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

  [[gnu::always_inline]] Hashes of(const FieldType& type, const void* value) { return of(type.kind, type, value); }

  [[gnu::always_inline]] void finish(Hashes hashes, Summary& summary) const {
    const std::uint64_t height =
        std::min(word_of({.height = Summary::tall}), height_ + (binds_ != 0 ? word_of({.height = 1}) : 0));
    const std::uint64_t inherited =
        any_ & ~(word_of(serial_bits) | word_of(height_bits) | word_of(binds_bit) | word_of(is_variable_bit));
    static_cast<Traits&>(summary) =
        std::bit_cast<Traits>(inherited | newest_variable_ | height | binds_ | word_of({.is_sealed = true}));
    summary.hash = height == 0 ? as_known(hashes.full) : 0;
    summary.blind_hash = final_hash(hashes.blind);
    summary.types = types_;
    summary.tree_size = static_cast<std::uint32_t>(
        std::min<std::uint64_t>(tree_size_ + (has(has_variable_bit) ? 1 : 0), Summary::vast));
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
    types_ |= summary.types;
    tree_size_ += (traits & word_of(is_variable_bit)) != 0 ? 1 : summary.tree_size;
    const std::size_t index = handles_++;
    return {given_ ? given_[index] : summary.known_hash(), summary.blind_hash};
  }

  /// The kind is the type's, which the commonest values then need not look at.
  [[gnu::always_inline]] Hashes of(Kind kind, const FieldType& type, const void* value) {
    if (kind == Kind::ref) return of_handle(value);
    if (kind == Kind::string) {
      may_borrow |= view_as<String>(value).is_borrowed();
      const std::uint64_t hash = hash_value(view_as<String>(value));
      return {hash, hash};
    }
    if (kind == Kind::list) return of_list(type, value);
    if (kind == Kind::choice) return of_choice(type, value);
    if (kind == Kind::unordered) return of_table(type, value);
    if (!is_scalar(kind)) return of_other(type, value);
    const std::uint64_t bits = scalar_bits(type, value);
    return {bits, bits};
  }

  [[gnu::always_inline]] void add_groups(Hashes& hashes, const FieldType& record, const void* value) {
    for (const Field& field : record.derived)
      may_borrow |= !field.type.is_flat && borrows(field.type, at(value, field));
    std::uint64_t outside = 0;  // For each open scope, two bits for what was open before it.
    for (const FieldGroup& group : groups_of(record, value)) {
      const void* part = at(value, group.offset);
      if (group.is == FieldGroup::Is::field) {
        hashes.add(of(group.kind, record.parts[group.part].type, part));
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
      } else if (group.is == FieldGroup::Is::ignored && group.kind == Kind::ref) {
        if (const Node* node = node_at(part)) note_ignored(*node);
      } else if (group.is != FieldGroup::Is::ignored || !is_scalar(group.kind)) {
        hashes = with_group(hashes, record, group, value);
      }
    }
  }

  Hashes with_group(Hashes hashes, const FieldType& record, const FieldGroup& group, const void* value) {
    const Field& field = record.parts[group.part];
    const void* part = at(value, field);
    if (group.is == FieldGroup::Is::definition)
      each_element(field.type, part, [&](const void* handle) { note_definition(record, group, handle); });
    if (group.is == FieldGroup::Is::ignored) {
      may_borrow |= borrows(field.type, part);
      each_child(field.type, part, [&](Child child) { note_ignored(*child.node); });
    } else if (group.is == FieldGroup::Is::pair) {
      add_pair(hashes, field.type, part, at(value, (&field)[1]));
    } else {
      hashes.add(group.is == FieldGroup::Is::multiset ? of_unordered(field.type, part, field.type.contents(part))
                                                      : of(field.type, part));
    }
    return hashes;
  }

  /// A record, or a leaf that is rare.
  Hashes of_other(const FieldType& type, const void* value) {
    if (type.kind == Kind::record) {
      Hashes hashes{hash_start, hash_start};
      add_groups(hashes, type, value);
      return hashes;
    }
    may_borrow |= borrows(type, value);
    if (type.kind == Kind::bytes) any_ |= word_of(payload_bit);
    const std::uint64_t word = leaf_hash(type, value);
    return {word, word};
  }

  Hashes of_choice(const FieldType& type, const void* value) {
    const Contents held = type.contents(value);
    Hashes hashes{hash_start, hash_start};
    hashes.add(held.count);
    hashes.add(of(type.parts[held.count].type, held.data));
    return hashes;
  }

  Hashes of_list(const FieldType& type, const void* value) {
    const Contents list = type.contents(value);
    const FieldType& element = element_type(type);
    Hashes hashes{hash_start, hash_start};
    hashes.add(list.count);
    if (element.kind == Kind::ref) {
      for (std::size_t i = 0; i < list.count; ++i) hashes.add(of_handle(at(list.data, i * sizeof(Ref<>))));
    } else if (is_scalar(element.kind)) {
      for (std::size_t i = 0; i < list.count; ++i)
        hashes.blind = hash_combine(hashes.blind, scalar_bits(element, at(list.data, i * element.size)));
      hashes.full = hashes.blind;
    } else {
      for (std::size_t i = 0; i < list.count; ++i) hashes.add(of(element, at(list.data, i * element.size)));
    }
    return hashes;
  }

  /// A map of plain data keeps its hash, since a rebuilt node mostly has the map of the old one.
  [[gnu::always_inline]] Hashes of_table(const FieldType& type, const void* value) {
    const Contents contents = type.contents(value);
    if (contents.count == 0) return {0, 0};
    const PlainData known = contents.plain_data();
    if (!known) return of_new_table(type, value, contents);
    handles_ += known.boxes();
    return {known.hash(), known.hash()};
  }

  Hashes of_new_table(const FieldType& type, const void* value, const Contents& contents) {
    const std::uint64_t watched = word_of(payload_bit) | word_of(has_variable_bit);
    const std::uint64_t any_before = std::exchange(any_, any_ & ~watched);
    const TypeMask types_before = std::exchange(types_, 0);
    const std::size_t handles_before = handles_;
    Hashes hashes = of_unordered(type, value, contents);
    // With no variable to see, one word serves. Ignored nodes must have no say in that.
    if (!has(has_variable_bit)) hashes.full = hashes.blind = PlainData{hashes.blind}.hash();
    const std::size_t boxes = handles_ - handles_before;
    const bool is_plain = types_ == 0 && !type.ignores_nodes && !has(payload_bit) && !may_borrow;
    if (is_plain && contents.plain_word && !given_ && boxes <= PlainData::most_boxes)
      __atomic_store_n(contents.plain_word, hashes.blind | boxes, __ATOMIC_RELAXED);
    types_ |= types_before;
    any_ |= any_before & watched;
    return hashes;
  }

  /// As `of_other`, for a map's entry.
  [[gnu::always_inline]] Hashes of_entry(const FieldType& entry, const void* value) {
    Hashes hashes{hash_start, hash_start};
    hashes.add(of(entry.parts[0].type, at(value, entry.parts[0])));
    hashes.add(of(entry.parts[1].type, at(value, entry.parts[1])));
    return hashes;
  }

  [[gnu::always_inline]] Hashes of_operand(const FieldType& type, const void* value, bool is_entry = false) {
    const std::uint64_t was_open = any_ & word_of(open_bit);
    any_ ^= was_open;
    const Hashes hashes = is_entry ? of_entry(type, value) : of(type, value);
    any_ |= was_open | (has(open_bit) ? word_of(unordered_bit) : 0);
    return hashes;
  }

  Hashes of_unordered(const FieldType& type, const void* value, const Contents& contents) {
    Hashes sum{0, 0};
    each_element(type, value, contents, [&](const void* element) __attribute__((always_inline)) {
      Hashes mixed{hash_start, hash_start};
      mixed.add(of_operand(element_type(type), element, type.is_map));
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
    tree_size_ += summary_of(*node).tree_size;
  }

  [[gnu::always_inline]] void note_ignored(const Node& node) {
    const std::uint64_t traits = word_of(summary_of(node));
    newest_variable_ = std::max(newest_variable_, traits & word_of(serial_bits));
    any_ |= traits & word_of(bits_of_any_child);
    types_ |= summary_of(node).types;
  }

  const std::uint64_t* given_ = nullptr;
  std::size_t handles_ = 0;  // How many that count have been read.
  TypeMask types_ = 0;
  std::uint64_t tree_size_ = 0;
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
  summary.newest_variable = serial & ((std::uint64_t{1} << 50U) - 1);
  summary.is_variable = summary.has_variable = true;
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
  header.summary.types |= type.bit;
  if (type.identity != Identity::structural) detail::note_identity(type, header.summary);
  return result;
}

}  // namespace congru
