#include <fmt/format.h>

#include <congru/core/fields.hpp>
#include <congru/core/value.hpp>

#include "core/boxes.hpp"
#include "core/demangle.hpp"

namespace congru {

Value::Kind Value::kind() const noexcept {
  const auto* node = std::get_if<Ref<>>(&held_);
  if (!node) return static_cast<Kind>(held_.index());
  if (!node->get()) return Kind::none;  // Moved from.
  return type_of(*node->get()).identity == Identity::box ? Kind::container : Kind::object;
}

bool Value::equals(const Value& other) const {
  if (kind() != other.kind()) return false;
  if (kind() != Kind::container) return is_none() || Equal{}(held_, other.held_);
  return detail::boxes_equal(*std::get<Ref<>>(held_), *std::get<Ref<>>(other.held_));
}

std::uint64_t Value::hash() const {
  if (is_none()) return detail::hash_start;
  return kind() == Kind::container ? detail::box_hash(*std::get<Ref<>>(held_)) : hash_value(held_);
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
