#include "core/boxes.hpp"

#include <algorithm>
#include <congru/core/value.hpp>
#include <set>
#include <unordered_map>

#include "core/generic_storage.hpp"
#include "core/layout.hpp"
#include "core/process_lock.hpp"

namespace congru::detail {
namespace {

/// Compares nested containers with their own `==`, which calls back here. Deep pairs wait in a list, and
/// each pair is compared once.
class BoxComparison {
 public:
  static bool equal(const Node& a, const Node& b) {
    if (&a == &b) return true;
    if (box_hash(a) != box_hash(b) || (&type_of(a) != &type_of(b) && !are_boxes_of_one_layout(type_of(a), type_of(b))))
      return false;
    if (running) return running->nested({&a, &b});

    BoxComparison comparison;
    bool same = same_items(a, b);
    while (same && !comparison.waiting_.empty()) {
      const Pair pair = comparison.waiting_.back();
      comparison.waiting_.pop_back();
      same = comparison.nested(pair);
    }
    return same;
  }

  BoxComparison(const BoxComparison&) = delete;
  BoxComparison& operator=(const BoxComparison&) = delete;

 private:
  using Pair = std::pair<const Node*, const Node*>;
  static constexpr int depth_limit = 32;

  BoxComparison() { running = this; }
  ~BoxComparison() { running = nullptr; }

  static bool same_items(const Node& a, const Node& b) {
    if (&type_of(a) == &type_of(b)) return type_of(a).hooks.same_items(a, b);
    // What waits is inside `a` and `b` too, and so outlives these copies.
    const NodeType& generic = generic_box(type_of(a));
    return generic.hooks.same_items(*convert_box(a, generic), *convert_box(b, generic));
  }

  bool nested(Pair pair) {
    if (equal_.contains(pair)) return true;
    if (depth_ == depth_limit) {
      waiting_.push_back(pair);
      return true;
    }
    ++depth_;
    const bool same = same_items(*pair.first, *pair.second);
    --depth_;
    if (same) equal_.insert(pair);
    return same;
  }

  static inline thread_local BoxComparison* running = nullptr;
  int depth_ = 0;
  std::vector<Pair> waiting_;
  std::set<Pair> equal_;
};

bool same_content(const FieldType& type, const void* a, const void* b);

/// Values of one type, found by their content.
class ContentSet {
 public:
  explicit ContentSet(const FieldType& type) : type_(type) {}

  void insert(const void* value) { values_.emplace(key_of(value), value); }
  [[nodiscard]] bool contains(const void* value) const {
    const auto [begin, end] = values_.equal_range(key_of(value));
    return std::any_of(begin, end, [&](const auto& entry) { return same_content(type_, entry.second, value); });
  }

 private:
  [[nodiscard]] std::uint64_t key_of(const void* value) const {
    const Node* node = type_.kind == Kind::ref ? node_at(value) : nullptr;
    if (node && type_of(*node).identity != Identity::box) return hash_value(node);
    const Summary summary = summarize(type_, value);
    return summary.height == 0 ? summary.hash : summary.blind_hash;
  }

  const FieldType& type_;
  std::unordered_multimap<std::uint64_t, const void*> values_;
};

/// What `==` would say of C++ containers: nodes go by identity, and maps and sets have no order.
bool same_content(const FieldType& type, const void* a, const void* b) {
  if (is_leaf(type.kind)) return same_leaf(type, a, b);
  if (type.kind == Kind::ref) {
    const Node* x = node_at(a);
    const Node* y = node_at(b);
    return x == y || (x && y && type_of(*x).identity == Identity::box && boxes_equal(*x, *y));
  }
  if (type.kind == Kind::record)
    return std::ranges::all_of(type.parts, [&](const Field& f) { return same_content(f.type, at(a, f), at(b, f)); });
  if (type.count(a) != type.count(b)) return false;
  if (type.kind == Kind::choice) return same_content(*held_by(type, a).type, type.data(a), type.data(b));
  const auto same = [&](const void* x, const void* y) { return same_content(element_type(type), x, y); };
  if (type.kind == Kind::list) return std::ranges::equal(elements_of(type, a), elements_of(type, b), same);
  ContentSet others(element_type(type));
  each_element(type, b, [&](const void* element) { others.insert(element); });
  return std::ranges::all_of(elements_of(type, a), [&](const void* element) { return others.contains(element); });
}

/// Does for generic maps and sets what inserting into C++ ones would.
void drop_repeats(const FieldType& type, const void* value) {
  if (type.parts.empty()) return;
  each_part(type, value, drop_repeats);
  if (type.kind != Kind::unordered) return;
  ContentSet keys(type.is_map ? element_type(type).parts[0].type : element_type(type));
  erase_generic(const_cast<void*>(value), [&](const void* key) {  // An entry starts with its key.
    if (!keys.contains(key)) return keys.insert(key), false;
    if (type.is_map) fail("two keys of a map have become one, which would lose an entry");
    return true;
  });
}

const Field& items_of(const Node& box) { return type_of(box).fields.parts[0]; }

void destroy_box(const Node* box) noexcept {
  void* memory = const_cast<Node*>(box);
  destroy_generic(type_of(*box).fields, memory);
  operator delete(memory);
}

Node* create_box(const NodeType& type, const Node* original) {
  std::unique_ptr<Node, decltype(&destroy_box)> box(start_node(operator new(type.fields.size), type), destroy_box);
  construct_generic(type.fields, box.get());
  if (original) assign(type.fields, box.get(), {type_of(*original).fields, original}, Enums::by_number);
  return box.release();
}

}  // namespace

const NodeType& generic_box(FieldType layout) {
  if (layout.kind != Kind::record || layout.parts.size() != 1 || !is_container(layout.parts[0].type.kind))
    fail("a box must hold one container");
  give_storage(layout);
  layout.parts[0].offset += sizeof(Node);
  layout.size += sizeof(Node);
  std::string name = std::string(box_prefix) + signature(layout);
  const NodeHooks hooks{
      .create = create_box,
      .destroy = destroy_box,
      .prepare = [](Node& box) { drop_repeats(type_of(box).fields, &box); },
      .same_items = [](const Node& a, const Node& b) { return same_content(type_of(a).fields, &a, &b); }};
  return register_type({std::move(layout), std::move(name), Identity::box, hooks});
}

const NodeType& generic_box(const NodeType& box) {
  if (!box.cpp_type) return box;
  const ProcessLock lock;
  static auto& known = *new std::unordered_map<const NodeType*, const NodeType*>;
  const NodeType*& generic = known[&box];
  if (!generic) generic = &generic_box(parse_layout(stored_layout(box.fields)));
  return *generic;
}

Ref<> convert_box(const Node& box, const NodeType& generic) {
  return &type_of(box) == &generic ? ref_to(box) : seal(generic, create_box(generic, &box));
}

bool boxes_equal(const Node& a, const Node& b) { return BoxComparison::equal(a, b); }

bool read_box(const Node& box, const NodeType& wanted, void* items) {
  if (!are_boxes_of_one_layout(type_of(box), wanted)) return false;
  try {
    assign(wanted.fields.parts[0].type, items, {items_of(box).type, at(&box, items_of(box))}, Enums::by_name);
  } catch (const Error&) {
    return false;  // An element is of a type that the container cannot hold.
  }
  return true;
}

}  // namespace congru::detail
