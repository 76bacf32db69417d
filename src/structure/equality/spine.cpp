// Hashes a deep nest of scopes, such as a chain of lets, so that each level extends the work of the level inside it.
// Hashing every level then takes near-linear time in all.
//
// The blind hash covers all of a term but its variables. What is left to hash is which variable is used where. That is
// a sum with one addend for each use, which mixes the use's position with its variable. When a level binds the
// variable, each of its addends is taken out, and put back with the binder's label. Take `let x = f(a) in g(x, b)`:
//
//     the sum for the body:  mix(g.0, x)     + mix(g.1, b)
//     the sum for the let:   mix(g.0, label) + mix(g.1, b) + mix(let.0.0, a)
//
// The spine of a nest is its path from level to level, through the last child that is a deep nest too. A position is a
// hash of the path from the nearest node on the spine, so it does not change as levels are added outside.
//
// Commutative operands of one shape have the same positions, so one sum could not tell `a*b + c*d` from `a*c + b*d`.
// Each such operand has an inner sum, which is mixed again on its way into the sum around it.
//
// The sums stay attached to the outermost node that has been hashed, and the next level out takes them over.
#include <algorithm>
#include <congru/containers/map.hpp>
#include <congru/containers/set.hpp>

#include "core/summary.hpp"
#include "structure/equality/hash.hpp"

namespace congru::detail {
namespace {

std::uint64_t mixed(std::uint64_t a, std::uint64_t b) { return hash_value(std::pair(a, b)); }

/// The subterms beside the spine are read as trees, which sharing can make exponentially large. Such a nest is left to
/// the plain hash. The nest is at least `shared_size` large, however much it shares. Equal terms must all go one way,
/// so that number does not depend on what a term really shares.
bool is_affordable(const Node& nest, std::uint64_t shared_size) {
  return summary_of(nest).tree_size <= 256 * shared_size;
}

/// Counts the children and definitions of one node of each shape.
std::uint64_t shared_size_of(const Node& root) {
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

struct UsePosition {
  std::uint64_t path;
  std::uint32_t sum = 0;  ///< Which sum its uses go into. The outermost is 0.
};

/// The sums over the uses of variables in a nest. It remembers the free uses, since a level further out may bind them.
class UseSums {
 public:
  [[nodiscard]] std::uint64_t total() const { return sums_[0].value; }

  /// Starts a sum inside that one, and returns its index.
  std::uint32_t add_inner_sum(std::uint32_t outer) {
    sums_.push_back({0, outer});
    add(outer, mixed(0, 0));
    return static_cast<std::uint32_t>(sums_.size() - 1);
  }

  void add_bound_use(UsePosition position, std::uint64_t label) { add(position.sum, mixed(position.path, label)); }

  void add_free_use(UsePosition position, const Node& variable) {
    add_bound_use(position, summary_of(variable).known_hash());
    uses_.push_back({position.path, position.sum, last_uses_.get(&variable).value_or(0)});
    last_uses_.set(&variable, static_cast<std::uint32_t>(uses_.size()));
  }

  void bind(const Node& variable, std::uint64_t label) {
    for (std::uint32_t next = last_uses_.get(&variable).value_or(0); next != 0; next = uses_[next - 1].previous) {
      const FreeUse& use = uses_[next - 1];
      add(use.sum, mixed(use.path, label) - mixed(use.path, summary_of(variable).known_hash()));
    }
    last_uses_.erase(&variable);
  }

  /// Once no variable is free, only the total is needed.
  void shrink_if_closed() {
    if (!last_uses_.empty()) return;
    sums_ = std::vector{sums_[0]};
    uses_ = std::vector<FreeUse>();
    last_uses_ = {};
  }

  std::uint64_t shared_size = 0;  ///< Of the levels that it covers.

 private:
  struct Sum {
    std::uint64_t value;
    std::uint32_t outer;
  };
  struct FreeUse {
    std::uint64_t path;
    std::uint32_t sum;
    std::uint32_t previous;  // The use of the same variable before this one, counted from 1.
  };

  /// An operand with an inner sum is at most half of its parent, so this passes through O(log n) sums.
  void add(std::uint32_t index, std::uint64_t addend) {
    for (; index != 0; index = sums_[index].outer) {
      const std::uint64_t before = std::exchange(sums_[index].value, sums_[index].value + addend);
      addend = mixed(before + addend, 0) - mixed(before, 0);
    }
    sums_[0].value += addend;
  }

  std::vector<Sum> sums_{{0, 0}};
  std::vector<FreeUse> uses_;
  Map<const Node*, std::uint32_t> last_uses_;
};

class SpineHasher {
 public:
  /// Goes down the spine to its end, or to a level that has its sums already, and then adds the levels on the way up.
  std::optional<std::uint64_t> hash(const Node& root) && {
    std::vector<Level> levels;
    const Node* bottom = &root;
    std::shared_ptr<void> attached;
    while (bottom && !(attached = take_attachment(*bottom))) bottom = levels.emplace_back(survey(*bottom)).inner;
    sums_ = attached ? std::static_pointer_cast<UseSums>(attached) : std::make_shared<UseSums>();
    std::uint64_t shared_size = sums_->shared_size;
    for (const Level& level : levels) shared_size += level.shared_size;
    if (!is_affordable(root, shared_size)) {
      if (attached) attach(*bottom, attached);
      return std::nullopt;
    }
    for (; !levels.empty(); levels.pop_back()) add_level(levels.back());
    sums_->shrink_if_closed();
    attach(root, sums_);
    return summary_of(root).known_hash();
  }

 private:
  enum class Op : std::uint8_t { child, definition, bind, open_scope, end_definitions, close_scope, inner_level };
  struct Task {
    Op op;
    const Node* node = nullptr;  // For `open_scope`, the scope's owner.
    UsePosition position = {};
  };
  /// A node on the spine.
  struct Level {
    const Node* node;
    const Node* inner = nullptr;
    std::size_t inner_task = 0;  // The index of `inner` among the node's tasks.
    std::uint64_t shared_size = 0;
  };
  struct OpenScope {
    const Node* owner;
    std::size_t variables;  // How many the owner has bound.
    std::size_t depth_before;
    bool is_defining = true;
  };

  /// Appends the tasks for a value in `owner`. They have the same order and paths in every term that equals it.
  void list_tasks(const Node& owner, AnyView value, UsePosition start) {
    std::uint64_t count = 0;
    const auto next_position = [&] { return UsePosition{mixed(start.path, ++count), start.sum}; };
    std::size_t nested = 0;  // How many lists of operands the step is in.
    std::vector<Operand> operands;
    each_step(value, [&](const Step& step) {
      if (step.is == Step::Is::open_operands) ++nested;
      if (step.is == Step::Is::close_operands && --nested == 0)
        list_operand_tasks(owner, std::exchange(operands, {}), next_position());
      if (step.is == Step::Is::operand && nested == 1)
        operands.push_back({summarize(*step.type, step.value).blind_hash, {*step.type, step.value}});
      if (nested != 0) return;
      if (step.is == Step::Is::open_scope) tasks_.push_back({Op::open_scope, &owner});
      if (step.is == Step::Is::close_scope) tasks_.push_back({Op::close_scope});
      if (step.is_recursive()) {
        for (const Step& forward : forward_definitions(step))
          tasks_.push_back({Op::definition, &forward.node(), next_position()});
        tasks_.push_back({Op::end_definitions});
      }
      if (step.is == Step::Is::definition) tasks_.push_back({Op::definition, &step.node(), next_position()});
      if (step.is == Step::Is::child && summary_of(step.node()).has_variable)
        tasks_.push_back({Op::child, &step.node(), next_position()});
    });
  }

  struct Operand {
    std::uint64_t shape;
    AnyView value;
  };
  void list_operand_tasks(const Node& owner, std::vector<Operand> operands, UsePosition list) {
    std::ranges::sort(operands, {}, &Operand::shape);
    for (const auto& [shape, value] : operands) {
      const bool has_twin = std::ranges::equal_range(operands, shape, {}, &Operand::shape).size() > 1;
      list_tasks(owner, value, {mixed(list.path, shape), has_twin ? sums_->add_inner_sum(list.sum) : list.sum});
    }
  }

  /// Finds the level inside a node, and how large the rest of the node is at least.
  Level survey(const Node& node) {
    Level level{&node};
    list_tasks(node, fields_of(node), {0});
    for (std::size_t i = 0; i < tasks_.size(); ++i) {
      const auto& [op, child, position] = tasks_[i];
      // Equal terms may hold operands of one shape in any order, so the spine cannot choose one of those.
      if (op == Op::child && position.sum == 0 && is_deep_nest(*child) && !is_variable(*child) && !is_open(*child))
        level = {&node, child, i};
    }
    const auto has_node = [](const Task& task) { return task.op == Op::definition || task.op == Op::child; };
    level.shared_size = static_cast<std::uint64_t>(std::ranges::count_if(tasks_, has_node));
    if (!level.inner) level.shared_size += shared_size_of(node);
    tasks_.clear();
    return level;
  }

  /// Turns the sums for the inner level into those for this one.
  void add_level(const Level& level) {
    const Node& node = *level.node;
    list_tasks(node, fields_of(node), {summary_of(node).blind_hash});
    if (level.inner) tasks_[level.inner_task].op = Op::inner_level;
    std::ranges::reverse(tasks_);
    while (!tasks_.empty()) {
      const Task task = tasks_.back();
      tasks_.pop_back();
      perform(task);
    }
    // These come last. Otherwise the outer `x` in `let x = x in ...` would be bound along with the inner level's.
    for (const Task& use : free_uses_) sums_->add_free_use(use.position, *use.node);
    free_uses_.clear();
    sums_->shared_size += level.shared_size;
    if (summary_of(node).binds && is_affordable(node, sums_->shared_size))
      remember_hash(node, mixed(summary_of(node).blind_hash, sums_->total()));
  }

  void perform(const Task& task) {
    switch (task.op) {
      case Op::inner_level:
        for (const Node* variable : bound_) sums_->bind(*variable, labels_.binding(*variable));
        return;
      case Op::open_scope: {
        const bool has_same_owner = !open_.empty() && open_.back().owner == task.node;
        return open_.push_back({task.node, has_same_owner ? open_.back().variables : 0, bound_.size()});
      }
      case Op::end_definitions:
        open_.back().is_defining = false;
        return;
      case Op::close_scope:
        bound_.resize(open_.back().depth_before);
        labels_.restore(bound_.size());
        return open_.pop_back();
      case Op::bind:
        bound_.push_back(task.node);
        return labels_.bind(*task.node, label_of({*task.node, open_.back().owner, open_.back().variables++}));
      case Op::definition:
        if (open_.empty() || !open_.back().is_defining) return add_use(task);
        tasks_.push_back({Op::bind, task.node});
        return enter(task);
      case Op::child:
        return is_variable(*task.node) ? add_use(task) : enter(task);
    }
  }

  /// Puts the tasks for a node's fields before all others.
  void enter(const Task& task) {
    const auto first = std::ssize(tasks_);
    list_tasks(*task.node, fields_of(*task.node), task.position);
    std::reverse(tasks_.begin() + first, tasks_.end());
  }

  void add_use(const Task& use) {
    const std::uint64_t label = labels_.binding(*use.node);
    label != 0 ? sums_->add_bound_use(use.position, label) : free_uses_.push_back(use);
  }

  std::shared_ptr<UseSums> sums_ = std::make_shared<UseSums>();  // The survey fills a first one, which is dropped.
  std::vector<Task> tasks_;                                      // The next is at the back.
  std::vector<Task> free_uses_;
  std::vector<OpenScope> open_;
  std::vector<const Node*> bound_;  // The variables that `labels_` has, in order.
  Scopes labels_;
};

}  // namespace

std::optional<std::uint64_t> hash_along_spine(const Node& node) { return SpineHasher().hash(node); }

}  // namespace congru::detail
