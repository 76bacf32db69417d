#include "structure/equality/pairing.hpp"

#include <congru/structure/equal.hpp>

#include "core/seed.hpp"

namespace congru::detail {

void Pairing::define(const Node* a, const Node* b) {
  // No other token points into the middle of a variable.
  if (!b) return bind_one(Side::left, *a, at(a, 1));
  if (!a) return bind_one(Side::right, *b, at(b, 2));
  if (a != b || left_.binding(*a) != 0 || right_.binding(*b) != 0) bind(*a, *b);
}

void Pairing::bind(const Node& a, const Node& b) {
  const std::uint64_t level = depth() + 1;
  left_.bind(a, level);
  right_.bind(b, level);
}

void Pairing::bind_one(Side side, const Node& variable, const void* token) {
  // The other side repeats its binding, so that both keep one depth.
  Scopes& other = side == Side::left ? right_ : left_;
  other.bind(variable, other.binding(variable));
  (side == Side::left ? left_ : right_).bind(variable, ~reinterpret_cast<std::uintptr_t>(token));
}

void Pairing::restore(std::size_t depth) {
  left_.restore(depth);
  right_.restore(depth);
}

std::uint64_t Pairing::sort_key(Side side, const FieldType& type, const void* value) const {
  const Node* node = type.kind == Kind::ref ? node_at(value) : nullptr;
  if (node && is_variable(*node)) {
    const std::uint64_t binding = (side == Side::left ? left_ : right_).binding(*node);
    return binding != 0 ? final_hash(hash_value(binding)) : summary_of(*node).known_hash();
  }
  const auto key_of = [&](const Summary& summary) {
    return depth() == 0 && summary.height == 0 ? summary.known_hash() : summary.blind_hash;
  };
  return node ? key_of(summary_of(*node)) : key_of(summarize(type, value));
}

std::uint64_t Pairing::exact_key(Side side, const FieldType& type, const void* value) {
  if (depth() == 0) return structural_hash(AnyView(type, value));
  std::unique_ptr<ScopedHasher>& hasher = hashers_[side == Side::left ? 0 : 1];
  if (!hasher) hasher = std::make_unique<ScopedHasher>(side == Side::left ? left_ : right_);
  return hasher->of({type, value});
}

}  // namespace congru::detail
