#include <algorithm>
#include <cmath>
#include <congru/attr/builtin.hpp>

namespace congru {

void IntegerAttr::check_fits(DType type, const Element& value) {
  congru::check(type);
  if (kind_of(type) < DTypeKind::signed_integer || kind_of(type) > DTypeKind::index) {
    throw Error(to_string(type) + " is not an integer type");
  }
  std::byte scratch[sizeof(std::uint64_t)] = {};
  write_element(type, scratch, 0, value);
}

void IntegerAttr::check() const {
  if (type != DType::u64) check_fits(type, value);
}

void FloatAttr::canonicalize() {
  const double rounded = decode_float(type, encode_float(type, value));
  if (!std::isnan(value)) value = rounded;  // NaNs keep their bits, and so stay apart.
}

void DictionaryAttr::canonicalize() {
  using Entry = decltype(entries)::value_type;
  if (std::ranges::is_sorted(entries, {}, &Entry::first)) return;
  std::vector<Entry> sorted(entries.begin(), entries.end());
  std::ranges::sort(sorted, {}, &Entry::first);
  entries = decltype(entries)(sorted);
}

}  // namespace congru

CONGRU_DETAIL_BUILTIN_NODES(CONGRU_COMPILE_NODE)
