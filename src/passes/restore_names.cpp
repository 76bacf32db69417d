// A variable and its copies form a family. A copy must stay if one member is bound while another is still needed, as in
// `let x' = 1 in x + x'`. So each scope is read backwards, with the set of the members that are used later.
#include "passes/restore_names.hpp"

#include <congru/reflect/fold.hpp>
#include <congru/structure/walk.hpp>

#include "structure/scopes/variable_sets.hpp"

namespace congru::detail {
namespace {

class Conflicts {
 public:
  explicit Conflicts(const Map<const Node*, const Node*>& copies) : copies_(copies) {
    for (const auto& [copy, variable] : copies) {
      std::vector<const Node*>& family = families_[variable];
      if (family.empty()) family.push_back(variable);
      family.push_back(copy);
    }
  }

  void find_in(AnyView fields) {
    std::vector<Step> steps;
    std::vector<VariableSets::Id> after_scopes;
    VariableSets::Id needed = VariableSets::empty;
    for (each_step(fields, [&](const Step& step) { steps.push_back(step); }); !steps.empty();) {
      const Step step = steps.back();
      steps.pop_back();
      if (step.is == Step::Is::close_scope) {
        after_scopes.push_back(std::exchange(needed, VariableSets::empty));
      } else if (step.is == Step::Is::open_scope) {
        if (step.is_recursive()) keep_all_in(step);
        needed = sets_.unite(needed, after_scopes.back());
        after_scopes.pop_back();
      } else if (step.is == Step::Is::child && is_open(step.node())) {
        each_step(step.node(), [&](const Step& inner) { steps.push_back(inner); });
      } else if (step.is == Step::Is::definition && !after_scopes.empty()) {
        check(step.node(), needed);
        needed = sets_.subtract(sets_.unite(needed, sets_.of(step.node())), sets_.only(step.node()));
      } else if (step.child.node) {
        needed = sets_.unite(needed, sets_.of(step.node()));
      }
    }
  }

  Seen<const Node*> staying;

 private:
  [[nodiscard]] const Node* head_of(const Node& variable) const { return copies_.get(&variable).value_or(&variable); }

  /// Its variables are needed all through it, so any that it has in common with the outside could clash.
  void keep_all_in(const Step& scope) {
    const VariableSets::Id mentioned = mentioned_in({*scope.type, scope.value});
    for (const Step& definition : reflect::forward_definitions(scope)) check(definition.node(), mentioned);
  }

  VariableSets::Id mentioned_in(AnyView value) {
    VariableSets::Id set = VariableSets::empty;
    each_child(*value.type, value.data, [&](Child child) { set = sets_.unite(set, sets_.of(*child.node)); });
    return set;
  }

  void check(const Node& bound, VariableSets::Id needed) {
    const std::vector<const Node*>* family = families_.lookup(head_of(bound));
    if (!family) return;
    const auto note_clash = [&](const Node& other) {
      if (&other != &bound && head_of(other) == head_of(bound))
        staying.insert(copies_.contains(&bound) ? &bound : &other);
      return false;
    };
    // Either many variables are hidden a few times each, or a few are hidden many times.
    constexpr std::size_t small_family = 16;
    if (family->size() > small_family) return void(sets_.any_of(needed, note_clash));
    for (const Node* member : *family) {
      if (sets_.contains(needed, *member)) note_clash(*member);
    }
  }

  const Map<const Node*, const Node*>& copies_;
  Memo<const Node*, std::vector<const Node*>> families_;  // By the variable that is no copy.
  VariableSets sets_{VariableSets::Reach::all,
                     [this](const Node& variable) { return families_.contains(head_of(variable)); }};
};

}  // namespace

void restore_names(const FieldType& type, void* value, const Map<const Node*, const Node*>& copies, Lineage& lineage) {
  std::uint64_t oldest_copy = ~std::uint64_t{0};
  for (const auto& [copy, variable] : copies)
    oldest_copy = std::min<std::uint64_t>(oldest_copy, summary_of(*copy).newest_variable);
  const auto has_no_copy = [&](const Node& node) { return summary_of(node).newest_variable < oldest_copy; };

  Conflicts conflicts(copies);
  conflicts.find_in({type, value});
  const auto skip = [&](const Node& node) { return has_no_copy(node) ? std::optional(Nothing()) : std::nullopt; };
  const auto look = [&](const Node& node, std::span<Nothing> /*children*/) {
    if (type_of(node).fields.has_scope || is_open(node)) conflicts.find_in(fields_of(node));
    return Nothing();
  };
  folder<Nothing>(skip, look).run({type, value});

  const auto stay = [&](const Node& node) { return has_no_copy(node) ? std::optional(Ref<>()) : std::nullopt; };
  const auto restore = [&](const Node& node, std::span<Ref<>> children) -> Ref<> {
    if (!is_variable(node)) return lineage.renamed(node, children);
    Ref<> retyped = rebuilt_with(node, children);
    const std::optional<const Node*> original = copies.get(&node);
    const bool may_return =
        original && !conflicts.staying.contains(&node) && has_same_parts(retyped ? *retyped : node, **original);
    return may_return ? ref_to(**original) : retyped;
  };
  replace_children(type, value, folder<Ref<>>(stay, restore).run({type, value}));
}

}  // namespace congru::detail
