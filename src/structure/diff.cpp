#include <fmt/format.h>

#include <algorithm>
#include <congru/structure/diff.hpp>
#include <congru/structure/print.hpp>
#include <map>

#include "structure/align.hpp"
#include "structure/comparer.hpp"

namespace congru {
namespace detail {

namespace {

constexpr std::size_t text_limit = 100;

class Differ {
 public:
  std::vector<Difference> run(AnyView a, AnyView b, const Array<VariablePair>& free_variables) && {
    for (const VariablePair& pair : free_variables) {
      if (!comparer_.pair(pair)) report(Difference::Kind::changed, field_type<Ref<>>(), &pair.first, &pair.second);
    }
    add({}, *a.type, a.data, b.data);
    while (!added_.empty() || !tasks_.empty()) {
      tasks_.insert(tasks_.end(), std::make_move_iterator(added_.rbegin()), std::make_move_iterator(added_.rend()));
      added_.clear();
      const Task task = std::move(tasks_.back());
      tasks_.pop_back();
      here_ = task.place;
      perform(task);
    }
    return std::move(differences_);
  }

 private:
  using Side = Comparer::Side;
  using Elements = std::vector<const void*>;

  struct Place {
    Path path;
    const Node* left = nullptr;
    const Node* right = nullptr;
  };
  enum class Op : std::uint8_t { values, multiset, pair, declarations, bind, restore };
  /// A null `a` or `b` is an element that the side lacks.
  struct Task {
    Op op;
    Place place;
    std::string step;  // Joins the path only if there is a difference.
    const FieldType* type = nullptr;
    const void* a = nullptr;
    const void* b = nullptr;
    const Field* field = nullptr;
    std::size_t depth = 0;
  };

  void add(std::string step, const FieldType& type, const void* a, const void* b, Op op = Op::values) {
    added_.push_back({op, here_, std::move(step), &type, a, b});
  }

  void perform(const Task& task) {
    if (task.op == Op::restore) return comparer_.restore(task.depth);
    if (task.op == Op::bind) return bind(task);
    if (task.op == Op::pair) return compare_pair(task.field, task.a, task.b);
    if (task.op == Op::values && task.a && task.b && comparer_.equal(*task.type, task.a, task.b)) return;
    here_.path = here_.path.then(task.step);
    if (!task.a || !task.b)
      return report(task.a ? Difference::Kind::removed : Difference::Kind::added, *task.type, task.a, task.b);
    if (task.op == Op::multiset) return compare_unordered(*task.type, task.a, task.b);
    if (task.op == Op::declarations) return compare_declarations(*task.type, task.a, task.b);
    compare_unequal(*task.type, task.a, task.b);
  }

  void bind(const Task& task) {
    if (task.a && task.b) return comparer_.bind(*node_at(task.a), *node_at(task.b));
    const void* lone = task.a ? task.a : task.b;
    comparer_.bind_one(task.a ? Side::left : Side::right, *node_at(lone),
                       static_cast<const char*>(lone) + (task.a ? 0 : 1));
  }

  void report(Difference::Kind kind, const FieldType& type, const void* a, const void* b) {
    const auto text = [&](const void* value, const Node* around) {
      // A node with a text of its own knows what its payload means.
      if (value && type.kind == Kind::bytes && around && type_of(*around).hooks.text) {
        return to_string(ref_to(*around), text_limit);
      }
      return value ? to_string({type, value}, text_limit) : std::string();
    };
    const auto node = [&](const void* value, const Node* around) {
      return Ref<>(value && type.kind == Kind::ref && node_at(value) ? node_at(value) : around);
    };
    differences_.push_back(
        {kind, here_.path, text(a, here_.left), text(b, here_.right), node(a, here_.left), node(b, here_.right)});
  }

  void compare_unequal(const FieldType& type, const void* a, const void* b) {
    if (type.kind == Kind::record) return add_fields(type.parts, a, b, type.parts.data());
    if (type.kind == Kind::list) return compare_lists(type, a, b);
    if (type.kind == Kind::unordered) return compare_unordered(type, a, b);
    if (type.kind == Kind::choice && type.count(a) == type.count(b)) {
      return add({}, *held_by(type, a).type, type.data(a), type.data(b));
    }
    const Node* x = type.kind == Kind::ref ? node_at(a) : nullptr;
    const Node* y = type.kind == Kind::ref ? node_at(b) : nullptr;
    if (!x || !y || &type_of(*x) != &type_of(*y) || has_identity(type_of(*x)))
      return report(Difference::Kind::changed, type, a, b);
    if (visited_.insert(comparer_.key(*x, *y))) enter(*x, *y);
  }

  void enter(const Node& a, const Node& b) {
    const FieldType& fields = type_of(a).fields;
    if (type_of(a).identity == Identity::box)
      return add({}, fields.parts[0].type, at(&a, fields.parts[0]), at(&b, fields.parts[0]));
    here_.left = &a;
    here_.right = &b;
    add_fields(fields.parts, &a, &b, fields.parts.data());
  }

  void compare_declarations(const FieldType& type, const void* a, const void* b) {
    if (&type_of(*node_at(a)) != &type_of(*node_at(b))) return report(Difference::Kind::changed, type, a, b);
    enter(*node_at(a), *node_at(b));
  }

  /// `first` is the record's first field, by which unnamed ones are numbered.
  void add_fields(Fields fields, const void* a, const void* b, const Field* first) {
    for (std::size_t i = 0; i < fields.size(); ++i) {
      const Field& field = fields[i];
      std::string step = field.name.empty() ? fmt::format("[{}]", &field - first) : field.name;
      if (field.role <= Role::contents || field.role == Role::multiset) {
        add(std::move(step), field.type, at(a, field), at(b, field),
            field.role == Role::multiset ? Op::multiset : Op::values);
      } else if (field.role == Role::pair) {
        added_.push_back({Op::pair, here_, {}, nullptr, a, b, &field});
      } else if (field.role == Role::binder) {
        const std::size_t depth = comparer_.depth() + open_variables_;
        const std::size_t count = add_binder(field, a, b);
        open_variables_ += count;
        add_fields(fields.subspan(i + 1, field.scope), a, b, first);
        open_variables_ -= count;
        added_.push_back({Op::restore, {}, {}, nullptr, nullptr, nullptr, nullptr, depth});
        i += field.scope;
      }
    }
  }

  std::size_t add_binder(const Field& binder, const void* a, const void* b) {
    const bool is_list = binder.type.kind == Kind::list;
    const FieldType& type = is_list ? element_type(binder.type) : binder.type;
    Elements left = is_list ? elements_of(binder.type, at(a, binder)) : Elements{at(a, binder)};
    Elements right = is_list ? elements_of(binder.type, at(b, binder)) : Elements{at(b, binder)};
    const std::size_t count = std::max(left.size(), right.size());
    left.resize(count);
    right.resize(count);
    for (std::size_t i = 0; i < count; ++i) {
      add(is_list ? fmt::format("{}[{}]", binder.name, i) : binder.name, type, left[i], right[i], Op::declarations);
      add({}, type, left[i], right[i], Op::bind);
    }
    return count;
  }

  static bool same_kind(const FieldType& type, const void* a, const void* b) {
    return type.kind != Kind::ref || (node_at(a) && node_at(b) && &type_of(*node_at(a)) == &type_of(*node_at(b)));
  }

  void compare_pair(const Field* fields, const void* a, const void* b) {
    const FieldType& type = fields[0].type;
    const auto likeness = [&](std::size_t x, std::size_t y) {
      const void* left = at(a, fields[x]);
      const void* right = at(b, fields[y]);
      return comparer_.equal(type, left, right) ? 3 : static_cast<int>(same_kind(type, left, right));
    };
    const std::size_t swap = likeness(0, 1) + likeness(1, 0) > likeness(0, 0) + likeness(1, 1) ? 1 : 0;
    for (const std::size_t i : {0U, 1U}) add(fields[i].name, type, at(a, fields[i]), at(b, fields[i ^ swap]));
  }

  /// Pairs up what is left between two anchors. The longer side passes over elements of another kind.
  void add_gap(const FieldType& container, const void* a, const void* b, std::span<const void* const> left,
               std::span<const void* const> right) {
    const FieldType& type = element_type(container);
    while (!left.empty() || !right.empty()) {
      const bool pairs =
          !left.empty() && !right.empty() && (left.size() == right.size() || same_kind(type, left[0], right[0]));
      const void* x = pairs || left.size() > right.size() ? left[0] : nullptr;
      const void* y = pairs || !x ? right[0] : nullptr;
      add(fmt::format("[{}]", offset_in(container.data(x ? a : b), x ? x : y) / type.size), type, x, y);
      left = left.subspan(x ? 1 : 0);
      right = right.subspan(y ? 1 : 0);
    }
  }

  void compare_lists(const FieldType& list, const void* a, const void* b) {
    const FieldType& type = element_type(list);
    const Elements left = elements_of(list, a);
    const Elements right = elements_of(list, b);
    const auto keys = [&](Side side, const Elements& elements) {
      std::vector<std::uint64_t> result;
      for (const void* element : elements) result.push_back(comparer_.sort_key(side, type, element));
      return result;
    };
    const auto equal = [&](std::size_t x, std::size_t y) { return comparer_.equal(type, left[x], right[y]); };
    std::vector<Anchor> anchors = align(keys(Side::left, left), keys(Side::right, right), equal);
    anchors.emplace_back(left.size(), right.size());

    // Alignment may shift equal elements past a change, as in [128, 128] against [256, 128].
    std::size_t aligned_differences = 0;
    Anchor from{0, 0};
    for (const auto& [x, y] : anchors) {
      aligned_differences += std::max(x - from.first, y - from.second);
      from = {x + 1, y + 1};
    }
    std::size_t in_place = 0;
    for (std::size_t i = 0; left.size() == right.size() && i < left.size(); ++i) in_place += equal(i, i) ? 0U : 1U;
    if (left.size() == right.size() && in_place <= aligned_differences) return add_gap(list, a, b, left, right);

    from = {0, 0};
    for (const auto& [x, y] : anchors) {
      add_gap(list, a, b, std::span(left).first(x).subspan(from.first), std::span(right).first(y).subspan(from.second));
      from = {x + 1, y + 1};
    }
  }

  void compare_unordered(const FieldType& container, const void* a, const void* b) {
    const FieldType& type = element_type(container);
    Elements left = elements_of(container, a);
    Elements right = elements_of(container, b);
    comparer_.cancel_equal(type, left, right);
    if (container.kind == Kind::list) return add_gap(container, a, b, left, right);
    if (container.is_map) return compare_entries(type, left, right);
    for (const void* element : left) add({}, type, element, nullptr);
    for (const void* element : right) add({}, type, nullptr, element);
  }

  /// Entries with equal keys differ in their values. The rest are added or removed.
  void compare_entries(const FieldType& entry, const Elements& left, const Elements& right) {
    const Field& key = entry.parts[0];
    const Field& value = entry.parts[1];
    const auto step = [&](const void* element) {
      return '[' + to_string({key.type, at(element, key)}, text_limit) + ']';
    };
    std::multimap<std::uint64_t, const void*> unpaired;
    for (const void* element : right)
      unpaired.emplace(comparer_.sort_key(Side::right, key.type, at(element, key)), element);
    Set<const void*> paired;
    for (const void* element : left) {
      const auto [first, last] = unpaired.equal_range(comparer_.sort_key(Side::left, key.type, at(element, key)));
      const auto twin = std::find_if(first, last, [&](const auto& other) {
        return comparer_.equal(key.type, at(element, key), at(other.second, key));
      });
      add(step(element), value.type, at(element, value), twin == last ? nullptr : at(twin->second, value));
      if (twin != last) paired.insert(unpaired.extract(twin).mapped());
    }
    for (const void* element : right) {
      if (!paired.contains(element)) add(step(element), value.type, nullptr, at(element, value));
    }
  }

  Comparer comparer_{Comparer::Remember::all};
  Place here_;
  std::size_t open_variables_ = 0;  // That the tasks added so far will have bound.
  std::vector<Task> added_;
  std::vector<Task> tasks_;
  Set<Comparer::Key> visited_;
  std::vector<Difference> differences_;
};

}  // namespace

std::vector<Difference> diff(AnyView a, AnyView b, const Array<VariablePair>& free_variables) {
  return Differ().run(a, b, free_variables);
}

}  // namespace detail

std::string Difference::str() const {
  const std::string place = path.str();
  const std::string prefix = place.empty() ? "" : place + ": ";
  if (kind != Kind::changed) return prefix + (kind == Kind::added ? "added " + right : "removed " + left);
  return fmt::format("{}{} -> {}{}", prefix, left, left == right ? "another " : "", right);
}

}  // namespace congru
