// A walk over both terms that goes only where they differ. At each place the Comparer is asked first. If it finds the
// two equal, it also takes in what they define, so that later uses correspond. If not, they are taken apart: a record
// by its fields, a list by an alignment, a multiset by cancelling equal elements, and a nest of binders level by level.
// What cannot be taken apart is reported, with its path from the Trail.
#include <algorithm>
#include <congru/structure/diff.hpp>
#include <congru/structure/print.hpp>
#include <map>

#include "structure/diff/difference.hpp"
#include "structure/equality/links.hpp"
#include "structure/equality/trail.hpp"

namespace congru {
namespace detail {

namespace {

class Differ {
 public:
  std::vector<Difference> run(AnyView a, AnyView b, const Array<VariablePair>& free_variables) && {
    for (const VariablePair& pair : free_variables) {
      if (!comparer_.pair(pair)) report(Difference::Kind::changed, field_type<Ref<>>(), &pair.first, &pair.second);
    }
    add({}, *a.type, a.data, b.data);
    for (Task task{}; agenda_.next(task);) start(task);
    return std::move(differences_);
  }

 private:
  using Side = Comparer::Side;
  using Elements = std::vector<const void*>;

  struct Place {
    Trail::Point point = Trail::root;
    const Node* left = nullptr;
    const Node* right = nullptr;
    int open_values = 0;  // Around it, that differ and define something.
  };
  enum class Op : std::uint8_t { values, multiset, pair, definition, bind, open_scope, close_scope };
  /// A null `a` or `b` is an element that the side lacks.
  struct Task {
    Op op;
    Place place = {};
    Trail::Step step = {};  // Joins the path only if there is a difference.
    const FieldType* type = nullptr;
    const void* a = nullptr;
    const void* b = nullptr;
    const Field* field = nullptr;
  };

  void add(Trail::Step step, const FieldType& type, const void* a, const void* b, Op op = Op::values) {
    start({op, here_, step, &type, a, b});
  }

  void start(const Task& task) {
    if (!agenda_.may_call()) return agenda_.defer(task);
    const Agenda<Task>::Call call(agenda_);
    const Place before = std::exchange(here_, task.place);
    perform(task);
    here_ = before;
  }

  void perform(const Task& task) {
    if (task.op == Op::open_scope) return comparer_.open_scope();
    if (task.op == Op::close_scope) return comparer_.close_scope();
    if (task.op == Op::bind) return pair_definitions(variable_at(task.a), variable_at(task.b), comparer_);
    if (task.op == Op::pair) return compare_pair(task.field, task.a, task.b);
    const bool declares = task.op == Op::definition && comparer_.is_in_scope();
    if (task.op != Op::multiset && !declares && task.a && task.b && is_known_equal(*task.type, task.a, task.b)) return;
    here_.point = trail_.then(here_.point, task.step);
    if (!task.a || !task.b) {
      report_whole(task.a ? Difference::Kind::removed : Difference::Kind::added, *task.type, task.a, task.b);
    } else if (task.op == Op::multiset) {
      compare_unordered(*task.type, task.a, task.b);
    } else {
      declares ? compare_declarations(*task.type, task.a, task.b) : compare_unequal(*task.type, task.a, task.b);
    }
    if (declares) add({}, *task.type, task.a, task.b, Op::bind);
  }

  /// The Comparer cannot remember what defines variables. Deep inside such values it would redo its work at each level,
  /// so they are taken apart whether they differ or not.
  bool is_known_equal(const FieldType& type, const void* a, const void* b) {
    constexpr int most_open_values = 8;
    const bool defines = comparer_.is_in_scope() && summarize(type, a).is_open;
    const bool is_whole = type.kind == Kind::ref && defines && has_identity(type_of(*node_at(a)));
    if (defines && ++here_.open_values > most_open_values && !is_whole) return false;
    return comparer_.advance(type, a, b);
  }

  static std::vector<const Node*> variable_at(const void* handle) {
    return handle ? std::vector{node_at(handle)} : std::vector<const Node*>();
  }

  /// Reports values that are not taken apart. What they define still corresponds, so that its uses do not differ too.
  void report_whole(Difference::Kind kind, const FieldType& type, const void* a, const void* b) {
    report(kind, type, a, b);
    const auto defined = [&](const void* value) {
      return value ? definitions_of({type, value}) : std::vector<const Node*>();
    };
    if (comparer_.is_in_scope()) pair_definitions(defined(a), defined(b), comparer_);
  }

  void report(Difference::Kind kind, const FieldType& type, const void* a, const void* b) {
    differences_.push_back(describe_difference(
        {kind, trail_.path(here_.point), {}, {}, Ref<>(here_.left), Ref<>(here_.right)}, type, a, b));
  }

  void compare_unequal(const FieldType& type, const void* a, const void* b) {
    if (type.kind == Kind::record) return add_groups(type, a, b);
    if (type.kind == Kind::list) return compare_lists(type, a, b);
    if (type.kind == Kind::unordered) return compare_unordered(type, a, b);
    if (type.kind == Kind::choice && type.count(a) == type.count(b)) {
      return add({}, *held_by(type, a).type, type.data(a), type.data(b));
    }
    if (type.kind != Kind::ref || !node_at(a) || !node_at(b))
      return report_whole(Difference::Kind::changed, type, a, b);
    // If their own fields differ, that has been reported where they are defined.
    if (is_variable(*node_at(a)) && comparer_.corresponds(*node_at(a), *node_at(b))) return;
    if (passes_over_level(a, b) || passes_over_wrapper(a, b)) return;
    const auto [x, y] = comparer_.of_one_type(*node_at(a), *node_at(b));
    if (!x || has_identity(type_of(*x))) return report_whole(Difference::Kind::changed, type, a, b);
    if ((comparer_.is_in_scope() && (is_open(*x) || is_open(*y))) || visited_.insert(comparer_.key(*x, *y)))
      enter(*x, *y);
  }

  /// Decides which levels of two nests have no partner.
  void align_nests(const Node& a, const Node& b) {
    const Nest nests[]{Nest(a), Nest(b)};
    // Against a plain term, a nest is only taken for that term with more around it if the inside fits.
    const auto wraps = [&](const Nest& nest, const Node& term) {
      const Node& inside = *node_at(tails_of(*nest.levels.back(), &type_of(term)).back().handle);
      return summary_of(inside).blind_hash == summary_of(term).blind_hash &&
             (summary_of(term).has_variable || comparer_.equal(inside, term));
    };
    const bool is_aligned =
        nests[0].levels.empty() ? wraps(nests[1], a) : !nests[1].levels.empty() || wraps(nests[0], b);
    for (const std::size_t side : {0U, 1U}) {
      for (const Node* level : nests[side].levels) is_alone_[side][level] = is_aligned;
    }
    const bool is_plain = nests[0].levels.size() == 1 && nests[1].levels.size() == 1;
    for (const auto& [i, j] :
         is_plain ? std::vector{Anchor()} : align_links(nests[0].links, nests[1].links, comparer_)) {
      is_alone_[0][nests[0].levels[i]] = false;
      is_alone_[1][nests[1].levels[j]] = false;
    }
  }

  /// If one of the nodes is a level that the other side lacks, it reports that, and goes on with what is inside it.
  bool passes_over_level(const void* a, const void* b) {
    const std::array nodes{node_at(a), node_at(b)};
    const auto is_new = [&](std::size_t side) {
      return !is_alone_[side].contains(nodes[side]) && is_level(*nodes[side]);
    };
    if (is_new(0) || is_new(1)) align_nests(*nodes[0], *nodes[1]);
    const auto is_alone = [&](std::size_t side) {
      const bool* known = is_alone_[side].lookup(nodes[side]);
      return known && *known;
    };
    const bool is_removed = is_alone(0);
    if (!is_removed && !is_alone(1)) return false;
    const Node& level = *nodes[is_removed ? 0 : 1];
    pass_over(a, b, is_removed, tails_of(level, &type_of(*nodes[is_removed ? 1 : 0])));
    return true;
  }

  /// The same, for a node around a level, such as a sequence that puts a statement before it.
  bool passes_over_wrapper(const void* a, const void* b) {
    const bool is_removed = !is_level(*node_at(a));
    if (is_removed != is_level(*node_at(b))) return false;
    const std::optional<Tail> tail = tail_to_level(*node_at(is_removed ? a : b));
    if (tail) pass_over(a, b, is_removed, {*tail});
    return tail.has_value();
  }

  void pass_over(const void* a, const void* b, bool is_removed, const std::vector<Tail>& tails) {
    if (!passed_over_.insert(comparer_.key(*node_at(a), *node_at(b)))) return;
    const FieldType& type = field_type<Ref<>>();
    is_removed ? report(Difference::Kind::removed, type, a, nullptr)
               : report(Difference::Kind::added, type, nullptr, b);
    comparer_.open_scope();
    for (const Node* variable : definitions_of(link_of_level(*node_at(is_removed ? a : b), tails)))
      comparer_.bind_alone(is_removed ? Side::left : Side::right, *variable);
    for (std::size_t i = 0; is_removed && i < tails.size(); ++i) {
      for (const std::string& step : tails[i].path) here_.point = trail_.then(here_.point, trail_.kept(step));
    }
    add({}, type, is_removed ? tails.back().handle : a, is_removed ? b : tails.back().handle);
    start({Op::close_scope});
  }

  void enter(const Node& a, const Node& b) {
    const FieldType& fields = type_of(a).fields;
    if (type_of(a).identity == Identity::box)
      return add({}, fields.parts[0].type, at(&a, fields.parts[0]), at(&b, fields.parts[0]));
    here_.left = &a;
    here_.right = &b;
    add_groups(fields, &a, &b);
  }

  void compare_declarations(const FieldType& type, const void* a, const void* b) {
    if (&type_of(*node_at(a)) != &type_of(*node_at(b))) return report(Difference::Kind::changed, type, a, b);
    enter(*node_at(a), *node_at(b));
  }

  void add_groups(const FieldType& record, const void* a, const void* b) {
    for (const FieldGroup group : groups_of(record, a, b)) {
      const Field& field = record.parts[group.part];
      switch (group.is) {
        case FieldGroup::Is::field:
        case FieldGroup::Is::multiset:
          add(field.name.empty() ? Trail::at(group.part) : Trail::Step{field.name}, field.type, at(a, field),
              at(b, field), group.is == FieldGroup::Is::field ? Op::values : Op::multiset);
          break;
        case FieldGroup::Is::ignored:
          break;
        case FieldGroup::Is::pair:
          start({Op::pair, here_, {}, nullptr, a, b, &field});
          break;
        case FieldGroup::Is::definition:
          add_definitions(field, a, b);
          break;
        case FieldGroup::Is::open_scope:
        case FieldGroup::Is::close_scope:
          start({group.is == FieldGroup::Is::open_scope ? Op::open_scope : Op::close_scope});
      }
    }
  }

  void add_definitions(const Field& field, const void* a, const void* b) {
    Elements left = handles_of(field.type, at(a, field));
    Elements right = handles_of(field.type, at(b, field));
    left.resize(std::max(left.size(), right.size()));
    right.resize(left.size());
    for (std::size_t i = 0; i < left.size(); ++i) {
      add({field.name, field.type.kind == Kind::list ? i : Trail::no_index}, field_type<Ref<>>(), left[i], right[i],
          Op::definition);
    }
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
    for (const std::size_t i : {0U, 1U}) add({fields[i].name}, type, at(a, fields[i]), at(b, fields[i ^ swap]));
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
      add(Trail::at(offset_in(container.data(x ? a : b), x ? x : y) / type.size), type, x, y);
      left = left.subspan(x ? 1 : 0);
      right = right.subspan(y ? 1 : 0);
    }
  }

  void compare_sequences(const FieldType& list, const void* a, const void* b) {
    const FieldType& type = element_type(list);
    const Elements left = elements_of(list, a);
    const Elements right = elements_of(list, b);
    const auto links = [&](const Elements& elements) {
      std::vector<Link> result;
      result.reserve(elements.size());
      for (const void* element : elements) result.push_back(link_of_element({type, element}));
      return result;
    };
    std::vector<Anchor> anchors = align_links(links(left), links(right), comparer_);
    anchors.emplace_back(left.size(), right.size());
    Anchor next{0, 0};
    for (const auto& [x, y] : anchors) {
      for (; next.first < x; ++next.first) add(Trail::at(next.first), type, left[next.first], nullptr);
      for (; next.second < y; ++next.second) add(Trail::at(next.second), type, nullptr, right[next.second]);
      if (x != left.size()) add(Trail::at(x), type, left[x], right[y]);
      next = {x + 1, y + 1};
    }
  }

  void compare_lists(const FieldType& list, const void* a, const void* b) {
    if (comparer_.is_in_scope() && (summarize(list, a).is_open || summarize(list, b).is_open))
      return compare_sequences(list, a, b);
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
      return trail_.kept('[' + to_string({key.type, at(element, key)}, shown_length) + ']');
    };
    std::multimap<std::uint64_t, const void*> unpaired;
    for (const void* element : right)
      unpaired.emplace(comparer_.sort_key(Side::right, key.type, at(element, key)), element);
    // Every key is compared before any value, which may leave a scope open until its tasks are done.
    Map<const void*, const void*> twins;
    Set<const void*> paired;
    for (const void* element : left) {
      const auto [first, last] = unpaired.equal_range(comparer_.sort_key(Side::left, key.type, at(element, key)));
      const auto twin = std::find_if(first, last, [&](const auto& other) {
        return comparer_.equal(key.type, at(element, key), at(other.second, key));
      });
      twins.set(element, twin == last ? nullptr : at(twin->second, value));
      if (twin != last) paired.insert(unpaired.extract(twin).mapped());
    }
    for (const auto& [element, twin] : twins) add(step(element), value.type, at(element, value), twin);
    for (const void* element : right) {
      if (!paired.contains(element)) add(step(element), value.type, nullptr, at(element, value));
    }
  }

  Comparer comparer_{Comparer::Remember::failures};
  Place here_;
  Trail trail_;
  Agenda<Task> agenda_;
  Seen<Comparer::Key> visited_;
  Seen<Comparer::Key> passed_over_;
  Memo<const Node*, bool> is_alone_[2];  // For the levels of the nests that have been aligned, on each side.
  std::vector<Difference> differences_;
};

}  // namespace

std::vector<Difference> diff(AnyView a, AnyView b, const Array<VariablePair>& free_variables) {
  Differ differ;
  return std::move(differ).run(a, b, free_variables);
}

}  // namespace detail

}  // namespace congru
