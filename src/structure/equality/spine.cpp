// The hash of a deep nest of scopes, such as a chain of lets, in a form that each node further out can extend.
//
// The nest's *spine* runs through the last tall child of each node. All else is a *side*. The blind hash has all but
// the variables, so what is left to hash is a sum with one term for each use of a variable in a side: a mix of its
// place and of the variable. A place is a hash of the path from its spine node, and so does not change as the spine
// grows. To bind a variable, the terms of its uses are taken out of the sum, and put back with its label.
//
//     let x = f(a) in g(x, b)       sum for g(x, b):  mix(g.0, x) + mix(g.1, b)
//                                   sum for the let:  mix(g.0, label) + mix(g.1, b) + mix(let.0.0, a)
//
// Commutative operands of one shape have the same places, so a plain sum could not tell `a*b + c*d` from `a*c + b*d`.
// Each of those has a sum of its own, which is mixed again on its way into the one around it.
//
// The sums and the uses stay attached to the outermost node, and the next node out takes them over.
#include <algorithm>
#include <congru/containers/map.hpp>
#include <congru/containers/set.hpp>
#include <congru/reflect/fold.hpp>

#include "core/summary.hpp"
#include "structure/equality/hash.hpp"

namespace congru::detail {
namespace {

/// Sides are read as trees, which sharing can make huge. They may be this many times as large as the term must be,
/// however much of it is shared.
constexpr std::uint64_t side_allowance = 256;

std::uint64_t mixed(std::uint64_t a, std::uint64_t b) { return hash_value(std::pair(a, b)); }

std::uint64_t saturated(std::uint64_t size) { return std::min(size, std::uint64_t{1} << 62U); }

struct Extent {
  [[nodiscard]] bool fits() const { return sides <= side_allowance * least_size; }
  Extent operator+(Extent other) const { return {least_size + other.least_size, saturated(sides + other.sides)}; }

  std::uint64_t least_size = 0;
  std::uint64_t sides = 0;
};

/// The steps of one node of each shape in the term.
std::uint64_t least_size_of(const Node& root) {
  std::uint64_t size = 0;
  Set<std::uint64_t> shapes;
  for (std::vector pending{&root}; !pending.empty();) {
    const Node& node = *pending.back();
    pending.pop_back();
    if (!summary_of(node).has_variable || is_variable(node) || !shapes.insert(summary_of(node).blind_hash)) continue;
    each_step(node, [&](const Step& step) {
      if (step.is != Step::Is::child && step.is != Step::Is::definition) return;
      ++size;
      pending.push_back(step.child.node);
    });
  }
  return size;
}

class Wiring {
 public:
  struct Place {
    std::uint64_t path;
    std::uint32_t sum = 0;
  };

  [[nodiscard]] std::uint64_t total() const { return sums_[0].value; }

  /// A place with a sum of its own.
  Place set_apart(Place place) {
    sums_.push_back({0, place.sum});
    change(place.sum, mixed(0, 0));
    return {place.path, static_cast<std::uint32_t>(sums_.size() - 1)};
  }

  void use_bound(Place place, std::uint64_t label) { change(place.sum, mixed(place.path, label)); }

  void use_free(Place place, const Node& variable) {
    use_bound(place, summary_of(variable).known_hash());
    uses_.push_back({place.path, place.sum, last_uses_.get(&variable).value_or(0)});
    last_uses_.set(&variable, static_cast<std::uint32_t>(uses_.size()));
  }

  void bind(const Node& variable, std::uint64_t label) {
    for (std::uint32_t next = last_uses_.get(&variable).value_or(0); next != 0; next = uses_[next - 1].previous) {
      const Use& use = uses_[next - 1];
      change(use.sum, mixed(use.path, label) - mixed(use.path, summary_of(variable).known_hash()));
    }
    last_uses_.erase(&variable);
  }

  /// Frees what can no longer change.
  void trim() {
    if (!last_uses_.empty()) return;
    sums_ = std::vector{sums_[0]};
    uses_ = std::vector<Use>();
    last_uses_ = {};
  }

  Extent extent;

 private:
  struct Sum {
    std::uint64_t value;
    std::uint32_t outer;
  };
  struct Use {
    std::uint64_t path;
    std::uint32_t sum;
    std::uint32_t previous;  // Of the same variable, counted from 1.
  };

  /// Operands of one shape at least halve the size, so sums nest only log n deep.
  void change(std::uint32_t index, std::uint64_t by) {
    for (; index != 0; index = sums_[index].outer) {
      const std::uint64_t before = std::exchange(sums_[index].value, sums_[index].value + by);
      by = mixed(before + by, 0) - mixed(before, 0);
    }
    sums_[0].value += by;
  }

  std::vector<Sum> sums_{{0, 0}};
  std::vector<Use> uses_;
  Map<const Node*, std::uint32_t> last_uses_;
};

/// A step that leads to a variable or changes the scope, with its place.
struct Placed {
  enum class Is : std::uint8_t { child, definition, end_of_definition, open_scope, close_scope, spine };

  Is is;
  const Node* node;  // A scope's owner.
  Wiring::Place place;
  bool is_alike = false;    // It is in one of several commutative operands of one shape.
  std::uint64_t field = 0;  // Counts up through a node, but is the same for commutative operands.
};

/// Appends those of a node. Without `wiring`, the places have no sums.
void place_steps(const Node& node, Wiring::Place start, Wiring* wiring, std::vector<Placed>& placed) {
  struct Level {
    Placed at;
    std::uint64_t count = 0;  // Of the children and lists of operands so far.
    Map<std::uint64_t, bool> is_repeated = {};
  };
  std::vector<Step> steps;
  each_step(node, [&](const Step& step) { steps.push_back(step); });
  const auto shape_of = [](const Step& operand) { return summarize(*operand.type, operand.value).blind_hash; };
  const auto next_in = [](Level& level) {
    Placed next = level.at;
    next.place.path = mixed(next.place.path, ++level.count);
    return next;
  };
  // A list of operands takes two levels: its own, and the current operand's.
  std::vector<Level> levels{{{Placed::Is::child, nullptr, start}}};
  for (auto step = steps.begin(); step != steps.end(); ++step) {
    if (step->is == Step::Is::open_operands) {
      Level list{next_in(levels.back())};
      auto ahead = step + 1;
      for (std::size_t depth = 1; depth != 0; ++ahead) {
        if (ahead->is == Step::Is::open_operands) ++depth;
        if (ahead->is == Step::Is::close_operands) --depth;
        if (ahead->is != Step::Is::operand || depth != 1) continue;
        const std::uint64_t shape = shape_of(*ahead);
        list.is_repeated.set(shape, list.is_repeated.contains(shape));
      }
      levels.insert(levels.end(), 2, list);
    } else if (step->is == Step::Is::operand) {
      const Level& list = levels.end()[-2];
      const std::uint64_t shape = shape_of(*step);
      Placed at = list.at;
      at.place.path = mixed(at.place.path, shape);
      at.is_alike |= list.is_repeated.at(shape);
      if (wiring && list.is_repeated.at(shape)) at.place = wiring->set_apart(at.place);
      levels.back() = {at};
    } else if (step->is == Step::Is::close_operands) {
      levels.erase(levels.end() - 2, levels.end());
    } else if (step->is == Step::Is::open_scope || step->is == Step::Is::close_scope) {
      placed.push_back(
          {step->is == Step::Is::open_scope ? Placed::Is::open_scope : Placed::Is::close_scope, &node, start});
    } else if (step->is != Step::Is::ignored_child) {
      Placed next = next_in(levels.back());
      next.is = step->is == Step::Is::child ? Placed::Is::child : Placed::Is::definition;
      next.node = step->child.node;
      next.field = levels.front().count;
      if (summary_of(*next.node).has_variable) placed.push_back(next);
    }
  }
}

class Spine {
 public:
  std::optional<std::uint64_t> hash(const Node& root) && {
    const Node* bottom = &root;
    std::shared_ptr<void> attached;
    for (; bottom && !(attached = take_attachment(*bottom)); bottom = links_.back().next) add_link(*bottom);
    const auto wiring = attached ? std::static_pointer_cast<Wiring>(attached) : std::make_shared<Wiring>();
    Extent extent = wiring->extent;
    for (const Link& link : links_) extent = extent + link.extent;
    if (!extent.fits()) {
      if (attached) attach(*bottom, attached);
      return std::nullopt;
    }
    for (auto link = links_.rbegin(); link != links_.rend(); ++link) {
      extend(*wiring, *link);
      wiring->extent = wiring->extent + link->extent;
      const Node& node = *link->node;
      if (summary_of(node).binds && wiring->extent.fits())
        remember_hash(node, mixed(summary_of(node).blind_hash, wiring->total()));
    }
    wiring->trim();
    attach(root, wiring);
    return summary_of(root).known_hash();
  }

 private:
  struct Link {
    const Node* node;
    const Node* next = nullptr;
    std::size_t next_step = ~std::size_t{0};
    Extent extent = {};
  };
  struct Scope {
    const Node* owner;
    std::size_t variables;
    std::size_t depth;
  };

  /// Counts what `extend` would read of a node, or a little more.
  std::uint64_t tree_size(const Node& root) {
    const auto leaf = [&](const Node& node) -> std::optional<std::uint64_t> {
      if (!summary_of(node).has_variable) return 0;
      const std::uint64_t* known = sizes_.lookup(&node);
      return known ? std::optional(*known) : std::nullopt;
    };
    const auto combine = [&](const Node& node, std::span<std::uint64_t> sizes) {
      std::uint64_t size = 1;
      auto next = sizes.begin();
      each_step(node, [&](const Step& step) {
        if (!step.child.node) return;
        const std::uint64_t inner = *next++;
        if (step.is != Step::Is::ignored_child)
          size = saturated(size + size_at(step.is == Step::Is::child, step.node(), inner) + 1);
      });
      if (!header(node).count.unique()) sizes_[&node] = size;
      return size;
    };
    return reflect::fold<std::uint64_t>(root, leaf, combine);
  }

  /// A variable's own fields are read where it is defined.
  static std::uint64_t size_at(bool is_use, const Node& node, std::uint64_t size) {
    return is_use && is_variable(node) ? 1 : size;
  }

  void add_link(const Node& node) {
    Link& link = links_.emplace_back(Link{&node});
    steps_.clear();
    place_steps(node, {0}, nullptr, steps_);
    const auto rank = [](const Placed& step) { return std::pair(step.field, step.place.path); };
    for (std::size_t i = 0; i < steps_.size(); ++i) {
      const Placed& step = steps_[i];
      if (step.is == Placed::Is::child && !step.is_alike && summary_of(*step.node).height == Summary::tall &&
          !is_variable(*step.node) && !is_open(*step.node) &&
          (!link.next || rank(step) > rank(steps_[link.next_step]))) {
        link.next = step.node;
        link.next_step = i;
      }
    }
    for (std::size_t i = 0; i < steps_.size(); ++i) {
      const Placed& step = steps_[i];
      if (i != link.next_step && (step.is == Placed::Is::child || step.is == Placed::Is::definition))
        link.extent = link.extent + Extent{1, size_at(step.is == Placed::Is::child, *step.node, tree_size(*step.node))};
    }
    link.extent.least_size += link.next ? 1 : least_size_of(node);
  }

  /// Binds what the node binds around the next one, and adds its sides.
  void extend(Wiring& wiring, const Link& link) {
    steps_.clear();
    place_steps(*link.node, {summary_of(*link.node).blind_hash}, &wiring, steps_);
    if (link.next) steps_[link.next_step].is = Placed::Is::spine;
    std::ranges::reverse(steps_);
    while (!steps_.empty()) {
      const Placed step = steps_.back();
      steps_.pop_back();
      perform(wiring, step);
    }
    // They had to wait, or a variable that is also bound around the next node would have been bound here too.
    for (const Placed& use : free_uses_) wiring.use_free(use.place, *use.node);
    free_uses_.clear();
  }

  void perform(Wiring& wiring, const Placed& step) {
    if (step.is == Placed::Is::spine) {
      for (const Node* variable : bound_) wiring.bind(*variable, scopes_.binding(*variable));
    } else if (step.is == Placed::Is::open_scope) {
      const bool is_nested = !open_.empty() && open_.back().owner == step.node;
      open_.push_back({step.node, is_nested ? open_.back().variables : 0, bound_.size()});
    } else if (step.is == Placed::Is::close_scope) {
      bound_.resize(open_.back().depth);
      scopes_.restore(bound_.size());
      open_.pop_back();
    } else if (step.is == Placed::Is::end_of_definition) {
      bound_.push_back(step.node);
      scopes_.bind(*step.node, label_of({*step.node, open_.back().owner, open_.back().variables++}));
    } else if (const bool declares = step.is == Placed::Is::definition && !open_.empty();
               declares || !is_variable(*step.node)) {
      if (declares) steps_.push_back({Placed::Is::end_of_definition, step.node, {}});
      const auto first = std::ssize(steps_);
      place_steps(*step.node, step.place, &wiring, steps_);
      std::reverse(steps_.begin() + first, steps_.end());
    } else if (const std::uint64_t label = scopes_.binding(*step.node)) {
      wiring.use_bound(step.place, label);
    } else {
      free_uses_.push_back(step);
    }
  }

  std::vector<Link> links_;
  Memo<const Node*, std::uint64_t> sizes_;
  std::vector<Placed> steps_;
  std::vector<Placed> free_uses_;
  std::vector<Scope> open_;
  std::vector<const Node*> bound_;
  Scopes scopes_;
};

}  // namespace

std::optional<std::uint64_t> hash_along_spine(const Node& node) { return Spine().hash(node); }

}  // namespace congru::detail
