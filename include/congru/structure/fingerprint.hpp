#pragma once

#include <array>
#include <congru/containers/array.hpp>
#include <congru/core/node.hpp>

namespace congru {

/// A SHA-256 digest that is the same on every run and machine.
struct Fingerprint {
  static constexpr int version = 1;  ///< Of the encoding. It is part of every digest.

  /// 64 lower-case digits.
  [[nodiscard]] std::string hex() const;

  friend auto operator<=>(const Fingerprint&, const Fingerprint&) = default;
  friend std::uint64_t congru_hash(const Fingerprint& f) { return hash_bytes(f.bytes.data(), f.bytes.size()); }
  template <class Traits>
  friend auto& operator<<(std::basic_ostream<char, Traits>& out, const Fingerprint& f) {
    return out << f.hex();
  }

  std::array<std::uint8_t, 32> bytes{};
};

/// Whether fields in the `contents` role count, such as the elements of a `DenseAttr`.
enum class TensorContents : std::uint8_t { included, left_out };

/// The order of commutative operands that differ in nothing but which distinct nodes they hold.
enum class Ties : std::uint8_t {
  as_given,
  by_use,  ///< By where else those nodes stand, so that swapping the operands keeps the fingerprint.
};

/// A key for a term that may be stored. Terms with one fingerprint are structurally equal, once free
/// variables are paired by their place in the list and distinct nodes by their order of appearance.
/// A free variable that is not listed is an error: `x - y` and `y - x` would share a key.
[[nodiscard]] Fingerprint fingerprint(AnyView root, const Array<Ref<>>& free_variables = {},
                                      TensorContents contents = TensorContents::included, Ties ties = Ties::as_given);

}  // namespace congru

template <>
struct std::hash<congru::Fingerprint> : congru::Hash {};
