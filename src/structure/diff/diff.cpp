// A walk over both terms that goes only where they differ. At each place the Comparer is asked first. If it finds the
// two equal, it also takes in what they define, so that later uses correspond. If not, they are taken apart: a record
// by its fields, a list by an alignment, a multiset by cancelling equal elements, and a nest of binders level by level.
// What cannot be taken apart is reported, with its path.
#include <algorithm>
#include <congru/structure/diff.hpp>

#include "structure/diff/difference.hpp"
#include "structure/diff/links.hpp"
#include "structure/text/layout.hpp"

namespace congru::detail {
namespace {

class Differ {
 public:
  std::vector<Difference> run(AnyView a, AnyView b, const Array<VariablePair>& free_variables) && {
    for (const VariablePair& pair : free_variables) {
      if (!comparer_.pair(pair)) report(field_type<Ref<>>(), &pair.first, &pair.second);
    }
    add({}, *a.type, a.data, b.data);
    for (Task task{}; agenda_.next(task);) {
      here_ = std::move(task.location);
      start(task.work);
    }
    return std::move(differences_);
  }

 private:
  using Side = Comparer::Side;
  using Elements = Comparer::Elements;

  struct Location {
    Path path;
    const Node* left = nullptr;  // The innermost nodes around it.
    const Node* right = nullptr;
    int open_values = 0;  // Around it, that differ and define something.
  };
  /// A field's name, an index, or both. It joins the path only if there is a difference.
  struct Suffix {
    std::string_view name;
    std::size_t index = Row::absent;
  };
  enum class Op : std::uint8_t { values, multiset, pair, definition, forward_definition, change_scope };
  /// A null `a` or `b` is an element that the side lacks. For the last two `Op`s, they are variables and not handles.
  struct Work {
    Op op;
    Suffix suffix = {};
    const FieldType* type = nullptr;
    const void* a = nullptr;
    const void* b = nullptr;
    const Field* field = nullptr;
    ScopeChange change = {};
  };
  struct Task {
    Work work;
    Location location;
  };

  void add(Suffix suffix, const FieldType& type, const void* a, const void* b, Op op = Op::values) {
    start({op, suffix, &type, a, b});
  }

  void add_change(ScopeChange change, const Node* a = nullptr, const Node* b = nullptr) {
    start({.op = Op::change_scope, .a = a, .b = b, .change = change});
  }

  void start(const Work& work) {
    if (!agenda_.may_call()) return agenda_.defer({work, here_});
    const Agenda<Task>::Call call(agenda_);
    Location before = here_;
    perform(work);
    here_ = std::move(before);
  }

  void perform(const Work& work) {
    const auto& [op, suffix, type, a, b, field, change] = work;
    if (op == Op::change_scope)
      return comparer_.change_scope(change, static_cast<const Node*>(a), static_cast<const Node*>(b));
    if (op == Op::pair) return compare_pair(field, a, b);
    if (op == Op::forward_definition) return define(suffix, static_cast<const Node*>(a), static_cast<const Node*>(b));
    if (op == Op::definition && comparer_.is_defining())
      return define(suffix, a ? node_at(a) : nullptr, b ? node_at(b) : nullptr);
    if (op != Op::multiset && a && b && is_known_equal(*type, a, b)) return;
    extend_path(suffix);
    if (!a || !b) return report_whole(*type, a, b);
    op == Op::multiset ? compare_unordered(*type, a, b) : compare_unequal(*type, a, b);
  }

  void extend_path(Suffix suffix) {
    if (suffix.index != Row::absent) {
      here_.path = here_.path.then(std::string(suffix.name) + '[' + std::to_string(suffix.index) + ']');
    } else {
      here_.path = here_.path.then(suffix.name);
    }
  }

  /// Compares the own fields of two variables, either of which may be null, and then makes them correspond.
  void define(Suffix suffix, const Node* a, const Node* b) {
    const bool have_one_type = a && b && &type_of(*a) == &type_of(*b);
    if (!have_one_type || !comparer_.equal(type_of(*a).fields, a, b)) {
      extend_path(suffix);
      have_one_type ? enter(*a, *b) : report(field_type<Ref<>>(), a ? &a : nullptr, b ? &b : nullptr);
    }
    add_change(ScopeChange::define, a, b);
  }

  /// The Comparer cannot remember what defines variables. Deep inside such values it would redo its work at each level,
  /// so they are taken apart whether they differ or not.
  bool is_known_equal(const FieldType& type, const void* a, const void* b) {
    constexpr int most_open_values = 8;
    const bool defines = comparer_.is_defining() && summarize(type, a).is_open;
    const bool is_whole = type.kind == Kind::ref && defines && has_identity(type_of(*node_at(a)));
    if (defines && ++here_.open_values > most_open_values && !is_whole) return false;
    return comparer_.advance(type, a, b);
  }

  /// Reports values that are not taken apart. What they define still corresponds, so that its uses do not differ too.
  void report_whole(const FieldType& type, const void* a, const void* b) {
    report(type, a, b);
    const auto link_of = [&](const void* value) { return value ? link_of_element({type, value}) : Link(); };
    if (comparer_.is_defining()) pair_definitions(link_of(a).items, link_of(b).items, comparer_);
  }

  void report(const FieldType& type, const void* a, const void* b) {
    const auto kind = !a ? Difference::Kind::added : !b ? Difference::Kind::removed : Difference::Kind::changed;
    differences_.push_back(
        describe_difference({kind, here_.path, {}, {}, Ref<>(here_.left), Ref<>(here_.right)}, type, a, b));
  }

  void compare_unequal(const FieldType& type, const void* a, const void* b) {
    if (type.kind == Kind::record) return add_groups(type, a, b);
    if (type.kind == Kind::list) return compare_lists(type, a, b);
    if (type.kind == Kind::unordered) return compare_unordered(type, a, b);
    if (type.kind == Kind::choice && type.count(a) == type.count(b)) {
      return add({}, *held_by(type, a).type, type.data(a), type.data(b));
    }
    if (type.kind != Kind::ref || !node_at(a) || !node_at(b)) return report_whole(type, a, b);
    // If their own fields differ, that has been reported where they are defined.
    if (is_variable(*node_at(a)) && comparer_.corresponds(*node_at(a), *node_at(b))) return;
    if (passes_over_level(a, b) || passes_over_wrapper(a, b)) return;
    const auto [x, y] = comparer_.of_one_type(*node_at(a), *node_at(b));
    if (!x || has_identity(type_of(*x))) return report_whole(type, a, b);
    if ((comparer_.is_defining() && (is_open(*x) || is_open(*y))) || visited_.insert(comparer_.key(*x, *y)))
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
    report(type, is_removed ? a : nullptr, is_removed ? nullptr : b);
    comparer_.change_scope(ScopeChange::open);
    Link links[2];
    links[is_removed ? 0 : 1] = link_of_level(*node_at(is_removed ? a : b), tails);
    pair_definitions(links[0].items, links[1].items, comparer_);
    for (std::size_t i = 0; is_removed && i < tails.size(); ++i) {
      for (const std::string& step : tails[i].path) extend_path({step});
    }
    add({}, type, is_removed ? tails.back().handle : a, is_removed ? b : tails.back().handle);
    add_change(ScopeChange::close);
  }

  void enter(const Node& a, const Node& b) {
    const FieldType& fields = type_of(a).fields;
    if (type_of(a).identity == Identity::box)
      return add({}, fields.parts[0].type, at(&a, fields.parts[0]), at(&b, fields.parts[0]));
    here_.left = &a;
    here_.right = &b;
    add_groups(fields, &a, &b);
  }

  void add_groups(const FieldType& record, const void* a, const void* b) {
    for (const FieldGroup& group : groups_of(record, a, b)) {
      const Field& field = record.parts[group.part];
      switch (group.is) {
        case FieldGroup::Is::field:
        case FieldGroup::Is::multiset:
          add(field.name.empty() ? Suffix{{}, group.part} : Suffix{field.name}, field.type, at(a, field), at(b, field),
              group.is == FieldGroup::Is::field ? Op::values : Op::multiset);
          break;
        case FieldGroup::Is::ignored:
          break;
        case FieldGroup::Is::pair:
          start({Op::pair, {}, nullptr, a, b, &field});
          break;
        case FieldGroup::Is::definition:
          add_definitions(field, a, b);
          break;
        case FieldGroup::Is::open_scope:
          add_change(ScopeChange::open);
          if (group.is_recursive) add_forward_definitions(opening(record, group, a), opening(record, group, b));
          break;
        case FieldGroup::Is::close_scope:
          add_change(ScopeChange::close);
      }
    }
  }

  void add_definitions(const Field& field, const void* a, const void* b) {
    Elements left = handles_of(field.type, at(a, field));
    Elements right = handles_of(field.type, at(b, field));
    left.resize(std::max(left.size(), right.size()));
    right.resize(left.size());
    for (std::size_t i = 0; i < left.size(); ++i) {
      const Suffix suffix{field.name, field.type.kind == Kind::list ? i : Row::absent};
      add(suffix, field_type<Ref<>>(), left[i], right[i], Op::definition);
    }
  }

  /// A variable that has no partner is not reported here, since its definition will be.
  void add_forward_definitions(const Step& a, const Step& b) {
    const std::vector<Step> left = forward_definitions(a);
    const std::vector<Step> right = forward_definitions(b);
    for (const Row& row : align_definitions(left, right)) {
      const Node* x = row.left != Row::absent ? &left[row.left].node() : nullptr;
      const Node* y = row.right != Row::absent ? &right[row.right].node() : nullptr;
      x&& y ? start({Op::forward_definition, {"(variables)", row.left}, nullptr, x, y})
            : add_change(ScopeChange::define, x, y);
    }
    add_change(ScopeChange::end_definitions);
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

  static std::vector<Row> rows_of(const FieldType& type, const Elements& left, const Elements& right,
                                  std::span<const Anchor> anchors = {}) {
    return rows_around(anchors, {left.size(), right.size()},
                       [&](std::size_t x, std::size_t y) { return same_kind(type, left[x], right[y]); });
  }

  void add_rows(const FieldType& list, const void* a, const void* b, const Elements& left, const Elements& right,
                std::span<const Row> rows) {
    const FieldType& type = element_type(list);
    for (const Row& row : rows) {
      const void* x = row.left != Row::absent ? left[row.left] : nullptr;
      const void* y = row.right != Row::absent ? right[row.right] : nullptr;
      add({{}, offset_in(list.data(x ? a : b), x ? x : y) / type.size}, type, x, y);
    }
  }

  /// For lists whose elements define variables. Every row is compared, so that its definitions come to correspond.
  std::vector<Row> rows_of_sequences(const FieldType& type, const Elements& left, const Elements& right) {
    const auto links = [&](const Elements& elements) {
      constexpr std::size_t most_entered = 64;  // A list may hold the rest of a long sequence, as its last element.
      std::vector<Link> result;
      result.reserve(elements.size());
      for (const void* element : elements) result.push_back(link_of_element({type, element}, most_entered));
      return result;
    };
    return rows_of(type, left, right, align_links(links(left), links(right), comparer_));
  }

  std::vector<Row> differing_rows(const FieldType& type, const Elements& left, const Elements& right) {
    const auto keys = [&](Side side, const Elements& elements) {
      std::vector<std::uint64_t> result;
      for (const void* element : elements) result.push_back(comparer_.sort_key(side, type, element));
      return result;
    };
    const auto equal = [&](std::size_t x, std::size_t y) { return comparer_.equal(type, left[x], right[y]); };
    const auto alike = [&](std::size_t x, std::size_t y) { return same_kind(type, left[x], right[y]); };
    std::vector<Row> rows = align(keys(Side::left, left), keys(Side::right, right), equal, alike);
    std::erase_if(rows, [](const Row& row) { return row.is_anchor; });
    return rows;
  }

  void compare_lists(const FieldType& list, const void* a, const void* b) {
    const FieldType& type = element_type(list);
    const Elements left = elements_of(list, a);
    const Elements right = elements_of(list, b);
    const bool defines = comparer_.is_defining() && (summarize(list, a).is_open || summarize(list, b).is_open);
    add_rows(list, a, b, left, right,
             defines ? rows_of_sequences(type, left, right) : differing_rows(type, left, right));
  }

  void compare_unordered(const FieldType& container, const void* a, const void* b) {
    const FieldType& type = element_type(container);
    Elements left = elements_of(container, a);
    Elements right = elements_of(container, b);
    comparer_.cancel_equal(type, left, right);
    if (container.kind == Kind::list) return add_rows(container, a, b, left, right, rows_of(type, left, right));
    if (container.is_map) return compare_entries(type, left, right);
    for (const void* element : left) add({}, type, element, nullptr);
    for (const void* element : right) add({}, type, nullptr, element);
  }

  /// Entries with equal keys differ in their values. The rest are added or removed.
  void compare_entries(const FieldType& entry, Elements& left, Elements& right) {
    const Field& key = entry.parts[0];
    const Field& value = entry.parts[1];
    for (const void*& element : left) element = at(element, key);
    for (const void*& element : right) element = at(element, key);
    const Path outside = here_.path;
    const auto add_values = [&](const void* a, const void* b) {
      const auto value_of = [&](const void* its_key) {
        return its_key ? static_cast<const std::byte*>(its_key) - key.offset + value.offset : nullptr;
      };
      here_.path = outside.then('[' + brief_text({key.type, a ? a : b}) + ']');
      add({}, value.type, value_of(a), value_of(b));
    };
    // Every key is compared before any value, which may leave a scope open until its tasks are done.
    const Elements partners = comparer_.take_partners(key.type, left, right);
    for (std::size_t i = 0; i < left.size(); ++i) add_values(left[i], partners[i]);
    for (const void* added : right) add_values(nullptr, added);
  }

  Comparer comparer_{Comparer::Remember::failures};
  Location here_;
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

}  // namespace congru::detail
