#include <fmt/format.h>

#include <congru/core/value.hpp>
#include <set>

#include "core/demangle.hpp"
#include "core/fields.hpp"

namespace congru {
namespace {

/// Compares nested containers with their own `==`, which calls back here. Deep pairs wait in a list, and
/// each pair is compared once.
class BoxComparison {
 public:
  static bool equal(const Node& a, const Node& b) {
    if (&a == &b) return true;
    if (&type_of(a) != &type_of(b) || detail::summary_of(a).hash != detail::summary_of(b).hash) return false;
    if (running) return running->nested({&a, &b});

    BoxComparison comparison;
    bool same = type_of(a).hooks.same_items(a, b);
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

  bool nested(Pair pair) {
    if (equal_.contains(pair)) return true;
    if (depth_ == depth_limit) {
      waiting_.push_back(pair);
      return true;
    }
    ++depth_;
    const bool same = type_of(*pair.first).hooks.same_items(*pair.first, *pair.second);
    --depth_;
    if (same) equal_.insert(pair);
    return same;
  }

  static inline thread_local BoxComparison* running = nullptr;
  int depth_ = 0;
  std::vector<Pair> waiting_;
  std::set<Pair> equal_;
};

}  // namespace

Value::Kind Value::kind() const noexcept {
  const auto* node = std::get_if<Ref<>>(&held_);
  if (!node) return static_cast<Kind>(held_.index());
  if (!node->get()) return Kind::none;  // Moved from.
  return type_of(*node->get()).identity == Identity::box ? Kind::container : Kind::object;
}

bool Value::equals(const Value& other) const {
  if (kind() != other.kind()) return false;
  if (kind() != Kind::container) return is_none() || Equal{}(held_, other.held_);
  return BoxComparison::equal(*std::get<Ref<>>(held_), *std::get<Ref<>>(other.held_));
}

std::uint64_t Value::hash() const {
  if (is_none()) return detail::hash_start;
  return kind() == Kind::container ? detail::summary_of(*std::get<Ref<>>(held_)).hash : hash_value(held_);
}

void Value::fail_as(const char* mangled_target) const {
  const auto describe = [&]<class T>(const T& held) -> std::string {
    if constexpr (std::is_same_v<T, std::monostate>) {
      return "nothing";
    } else if constexpr (std::is_same_v<T, String>) {
      return "a string";
    } else if constexpr (std::is_same_v<T, Ref<>>) {
      return held ? "a " + type_of(*held).name : "nothing";
    } else {
      return fmt::format("the {} {}", signature(field_type<T>()), held);
    }
  };
  throw Error(fmt::format("cannot read a Value as {}: it holds {}", detail::demangle(mangled_target),
                          std::visit(describe, held_)));
}

FieldType Value::congru_describe() {
  static_assert(sizeof(Value) == sizeof(held_));
  return detail::describe<decltype(held_)>();
}

}  // namespace congru
