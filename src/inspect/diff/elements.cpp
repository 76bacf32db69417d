#include "inspect/diff/elements.hpp"

#include <fmt/ranges.h>

#include <algorithm>
#include <cmath>
#include <congru/attr/dense_string.hpp>
#include <random>
#include <ranges>

#include "inspect/dequantise/blocks.hpp"
#include "inspect/diff/tally.hpp"

namespace congru::graph {
namespace {

using Number = std::complex<double>;
constexpr std::size_t block_elements = std::size_t{1} << 18U;

/// Reads a tensor's elements as bits and as numbers.
class Elements {
 public:
  explicit Elements(const DenseAttr& tensor) : tensor_(tensor), width_(storage_width(tensor.type.dtype)) {}

  [[nodiscard]] std::pair<std::uint64_t, std::uint64_t> bits(std::size_t i) const {
    const std::size_t first = tensor_.splat ? 0 : i * width_;
    if (width_ == 32) return {word<std::uint32_t>(first / 8), 0};
    if (width_ == 64) return {word<std::uint64_t>(first / 8), 0};
    if (width_ < 64) return {read_bits(tensor_.data.data(), first, width_), 0};
    return {word<std::uint64_t>(first / 8), word<std::uint64_t>(first / 8 + 8)};
  }

  [[nodiscard]] Number number(std::size_t i) const {
    if (tensor_.splat) i = 0;
    if (tensor_.type.dtype == DType::f32) return word<float>(i * sizeof(float));
    if (tensor_.type.dtype == DType::i64) return static_cast<double>(word<std::int64_t>(i * sizeof(std::int64_t)));
    if (tensor_.type.dtype == DType::u64) return static_cast<double>(word<std::uint64_t>(i * sizeof(std::uint64_t)));
    const auto widen = []<class T>(T value) {
      if constexpr (std::is_same_v<T, Number>) {
        return value;
      } else {
        return Number(static_cast<double>(value));
      }
    };
    return std::visit(widen, read_element(tensor_.type.dtype, tensor_.data.data(), i));
  }

  /// Of the elements from `first`, which is a multiple of eight, up to `last`.
  [[nodiscard]] Bytes::Visit visit(std::size_t first, std::size_t last) const {
    return {tensor_.data, tensor_.splat
                              ? Bytes::Span()
                              : tensor_.data.span().first((last * width_ + 7) / 8).subspan(first * width_ / 8)};
  }

 private:
  template <class T>
  [[nodiscard]] T word(std::size_t offset) const {
    T value;
    std::memcpy(&value, tensor_.data.data() + offset, sizeof value);
    return value;
  }

  const DenseAttr& tensor_;
  std::size_t width_;
};

std::optional<DType> cast_between(const DenseAttr& a, const DenseAttr& b) {
  return a.type.dtype == b.type.dtype ? std::nullopt : std::optional(b.type.dtype);
}

/// Passes on the values of some tensors of one size, a run of each at a time.
template <std::size_t count, class F>
void each_run(const std::array<const Reals*, count>& tensors, const F& f) {
  constexpr std::size_t at_once = 4096;
  constexpr std::size_t kept_resident = 1024 * at_once;
  const std::size_t total = size_of(*tensors[0]);
  std::vector<float> values(count * at_once);
  for (std::size_t start = 0; start < total; start += kept_resident) {
    std::array<std::optional<Bytes::Visit>, count> visits;
    for (std::size_t i = 0; i < count; ++i) visits[i].emplace(tensors[i]->source);
    for (std::size_t first = start; first < std::min(total, start + kept_resident); first += at_once) {
      std::array<std::span<float>, count> runs;
      for (std::size_t i = 0; i < count; ++i)
        tensors[i]->read(first, runs[i] = {values.data() + i * at_once, std::min(at_once, total - first)});
      f(runs);
    }
  }
}

/// The first of a tensor's samples, and how many there are. They lie close together, so that little of a mapped file is
/// touched.
std::pair<std::size_t, std::size_t> sampled_range(std::size_t size) {
  const std::size_t count = std::min<std::size_t>(size, 64);
  return {size / 2 - count / 2, count};
}

/// Where element `i` of a matrix lies in its transpose.
std::size_t transposed_index(std::int64_t rows, std::int64_t columns, std::size_t i) {
  return i % static_cast<std::size_t>(columns) * static_cast<std::size_t>(rows) + i / static_cast<std::size_t>(columns);
}

/// The elements of two tensors that are compared with each other.
class ElementPairs {
 public:
  static constexpr std::size_t run_length = 1024;

  ElementPairs(const DenseAttr& a, const DenseAttr& b, Order order)
      : a_(a), b_(b), order_(order), shape_(squeezed(a.type.shape)) {}

  /// Returns false, having added nothing, unless they are integers in one order that doubles hold exactly.
  bool add_as_doubles(Tally& tally, std::size_t first, std::size_t last) const {
    if (is_float(a_.type.dtype) || is_float(b_.type.dtype) || order_ != Order::same) return false;
    double runs[2][run_length];
    const std::span p(runs[0], last - first);
    const std::span q(runs[1], last - first);
    if (!congru::detail::try_read(a_, p, first) || !congru::detail::try_read(b_, q, first)) return false;
    tally.add_integers(p, q);
    return true;
  }

  void add_singly(Tally& tally, std::size_t first, std::size_t last, bool by_value) const {
    const Elements left(a_);
    const Elements right(b_);
    const bool same_type = a_.type.dtype == b_.type.dtype;
    for (std::size_t i = first; i < last; ++i) {
      const std::size_t j = order_ == Order::same ? i : transposed_index(shape_[0], shape_[1], i);
      const Number p = left.number(i);
      if (same_type && left.bits(i) == right.bits(j)) {
        tally.add_same(p.imag() == 0 ? p.real() : std::abs(p));
      } else if (same_type && !is_float(a_.type.dtype) && std::abs(p.real()) > 0x1p53 &&
                 std::abs(p.real() - right.number(j).real()) < 0x1p53) {
        const std::uint64_t difference = left.bits(i).first - right.bits(j).first;
        tally.add_apart(p.real(), static_cast<double>(std::min(difference, -difference)));
      } else {
        tally.add(p, right.number(j), by_value);
      }
    }
  }

 private:
  const DenseAttr& a_;
  const DenseAttr& b_;
  Order order_;
  Array<std::int64_t> shape_;
};

std::string value_text(const DenseAttr& tensor) {
  std::vector<std::string> parts;
  parts.reserve(tensor.size());
  for (std::size_t i = 0; i < tensor.size(); ++i) {
    parts.push_back(element_text(tensor.type.dtype, tensor.data.data(), tensor.splat ? 0 : i));
  }
  return tensor.type.shape.empty() ? parts[0] : fmt::format("[{}]", fmt::join(parts, ", "));
}

}  // namespace

bool Tolerance::hides(double a, double b) const {
  if (!is_set()) return Equal{}(a, b);
  if (!std::isfinite(a) || !std::isfinite(b)) return a == b || (std::isnan(a) && std::isnan(b));
  return std::abs(a - b) <= absolute + relative * std::abs(b);
}

bool is_float(DType type) { return kind_of(type) == DTypeKind::floating || kind_of(type) == DTypeKind::complex; }

bool hides_all(Tolerance tolerance, const DenseAttr& a, const DenseAttr& b, const ElementChanges& changes) {
  return keeps_values(a, b, changes) && (a.type.dtype == b.type.dtype || tolerance.is_set());
}

bool keeps_values(const DenseAttr& a, const DenseAttr& b, const ElementChanges& changes) {
  return changes.differing == 0 &&
         (a.type.dtype == b.type.dtype || (is_float(a.type.dtype) && kind_of(a.type.dtype) == kind_of(b.type.dtype)));
}

std::size_t size_of(const Reals& tensor) { return TensorType{DType::f32, tensor.shape}.element_count(); }

ElementChanges compare_reals(const Reals& a, const Reals& b, Tolerance tolerance, std::optional<DType> cast) {
  Tally tally(size_of(a), tolerance, cast);
  each_run<2>({&a, &b}, [&](const auto& runs) { tally.add(runs[0], runs[1]); });
  return tally.changes();
}

ElementChanges compare_elements(const DenseAttr& a, const DenseAttr& b, Order order, Tolerance tolerance) {
  const bool same_type = a.type.dtype == b.type.dtype;
  if (const auto x = reals_of(ref_to(a)), y = reals_of(ref_to(b));
      x && y && order == Order::same && !(a.splat && b.splat)) {
    // Widening may quieten a NaN, so only the elements' own bits can show that two of one type are the same.
    const ElementChanges changes = compare_reals(*x, *y, tolerance, cast_between(a, b));
    if (!same_type || tolerance.is_set() || changes.differing != 0) return changes;
  }
  if (!is_float(a.type.dtype) || !is_float(b.type.dtype)) tolerance = {};
  const std::size_t total = a.size();
  const std::size_t count = a.splat && b.splat ? 1 : total;
  Tally tally(total, tolerance, cast_between(a, b));
  const ElementPairs pairs(a, b, order);
  const Bytes::Visit across(b.data);  // Each row of `a` needs all of a transpose.
  for (std::size_t first = 0; first < count; first += block_elements) {
    const std::size_t last = std::min(count, first + block_elements);
    const Bytes::Visit visits[] = {Elements(a).visit(first, last),
                                   Elements(b).visit(first, order == Order::same ? last : first)};
    for (std::size_t start = first; start < last; start += ElementPairs::run_length) {
      const std::size_t end = std::min(last, start + ElementPairs::run_length);
      if (!pairs.add_as_doubles(tally, start, end))
        pairs.add_singly(tally, start, end, !same_type || tolerance.is_set());
    }
  }
  ElementChanges changes = tally.changes();
  if (count != total) changes.differing *= total;
  return changes;
}

bool is_real(const DenseAttr& tensor) {
  return kind_of(tensor.type.dtype) <= DTypeKind::floating && bit_width(tensor.type.dtype) <= 32;
}

void read_reals(const DenseAttr& tensor, std::size_t first, std::span<float> out) {
  if (congru::detail::try_read(tensor, out, first)) return;
  if (is_float(tensor.type.dtype)) return tensor.read(out, first);
  std::vector<std::int64_t> integers(out.size());
  tensor.read(std::span(integers), first);
  std::ranges::transform(integers, out.begin(), [](std::int64_t code) { return static_cast<float>(code); });
}

std::optional<Reals> reals_of(const Ref<Attr>& tensor) {
  if (const auto* blocks = tensor.as<BlockAttr>(); blocks && !blocks->data.empty() && can_dequantise(*blocks))
    return Reals{blocks->shape,
                 [held = ref_to(*blocks)](std::size_t first, std::span<float> out) { read_values(*held, first, out); },
                 blocks->data};
  const auto* dense = tensor.as<DenseAttr>();
  if (!dense || kind_of(dense->type.dtype) != DTypeKind::floating || bit_width(dense->type.dtype) > 32)
    return std::nullopt;
  const auto read = [held = ref_to(*dense)](std::size_t first, std::span<float> out) { held->read(out, first); };
  return Reals{dense->type.shape, read, dense->data};
}

Samples samples_of(const DenseAttr& tensor, Order order) {
  const auto [start, count] = sampled_range(tensor.size());
  const Array<std::int64_t> shape = squeezed(tensor.type.shape);
  const Bytes::Visit visit(tensor.data);
  Samples samples;
  for (std::size_t i = start; i < start + count; ++i) {
    const Number number = Elements(tensor).number(order == Order::same ? i : transposed_index(shape[1], shape[0], i));
    samples.push_back(number.real());
    if (kind_of(tensor.type.dtype) == DTypeKind::complex) samples.push_back(number.imag());
  }
  return samples;
}

Samples samples_of(const Reals& tensor) {
  const auto [start, count] = sampled_range(TensorType{DType::f32, tensor.shape}.element_count());
  std::vector<float> samples(count);
  const Bytes::Visit visit(tensor.source);
  tensor.read(start, samples);
  return {samples.begin(), samples.end()};
}

Samples spread_samples_of(const Reals& tensor) {
  constexpr std::size_t places = 32;
  const Bytes::Visit visit(tensor.source);
  std::vector<float> run(std::min<std::size_t>(4, size_of(tensor)));
  std::minstd_rand random;  // NOLINT(cert-msc32-c,cert-msc51-cpp): each tensor must give the same places.
  Samples samples;
  for (std::size_t i = 0; i < places; ++i) {
    tensor.read(random() % (size_of(tensor) - run.size() + 1), run);
    samples.insert(samples.end(), run.begin(), run.end());
  }
  return samples;
}

std::uint64_t value_hash(const Reals& tensor) {
  std::uint64_t hash = 0;
  each_run<1>({&tensor}, [&](const auto& runs) {
    hash = hash_value(std::pair(hash, hash_bytes(runs[0].data(), runs[0].size_bytes())));
  });
  return hash;
}

std::uint64_t unordered_hash(const DenseAttr& tensor) {
  const Elements elements(tensor);
  const std::size_t count = tensor.size();
  if (tensor.splat) return count * hash_value(elements.bits(0));
  std::uint64_t sum = 0;
  for (std::size_t first = 0; first < count; first += block_elements) {
    const std::size_t last = std::min(count, first + block_elements);
    const Bytes::Visit visit = elements.visit(first, last);
    for (std::size_t i = first; i < last; ++i) sum += hash_value(elements.bits(i));
  }
  return sum;
}

std::string element_type_text(const Ref<Attr>& tensor) {
  const std::optional<TensorType> type = tensor_type(tensor);
  return type ? to_string(type->dtype) : tensor.as<BlockAttr>() ? tensor.as<BlockAttr>()->format.str() : "unknown";
}

std::string type_text(const Ref<Attr>& tensor) {
  if (const auto* blocks = tensor.as<BlockAttr>())
    return fmt::format("{}[{}]", blocks->format.view(), fmt::join(blocks->shape, ","));
  const std::optional<TensorType> type = tensor_type(tensor);
  return type ? to_string(*type) : tensor.as<SparseAttr>() ? "sparse" : "unknown";
}

std::size_t byte_size(const Ref<Attr>& tensor) {
  if (const auto* blocks = tensor.as<BlockAttr>()) return blocks->data.size();
  return tensor.as<DenseAttr>() ? tensor.as<DenseAttr>()->type.byte_size() : 0;
}

std::optional<Change> weight_change(const Valued& first, const Valued& second, Tolerance tolerance) {
  const Ref<Attr>& a = first.tensor;
  const Ref<Attr>& b = second.tensor;
  Change change{.subject = Change::Subject::weight, .what = type_text(b), .bytes = byte_size(b)};
  const auto* x = a.as<DenseAttr>();
  const auto* y = b.as<DenseAttr>();
  if (type_text(a) != change.what) {
    change.before = type_text(a);
    change.after = change.what;
  }
  const std::optional<Reals> old_values = first.values();
  const std::optional<Reals> new_values = second.values();
  std::optional<std::pair<std::string, std::string>> cast(std::in_place, element_type_text(a), element_type_text(b));
  if (cast->first == cast->second) cast.reset();
  const bool has_codes = first.has_codes() || second.has_codes();
  if (has_codes && old_values && new_values && old_values->shape == new_values->shape) {
    change.elements = compare_reals(*old_values, *new_values, tolerance);
    change.is_dequantised = true;
    change.cast = cast;
    return tolerance.is_set() && change.elements->differing == 0 ? std::nullopt : std::optional(change);
  }
  // Codes whose scale is not known say nothing of how far the floats are off.
  const bool may_be_codes = x && y && is_float(x->type.dtype) != is_float(y->type.dtype) &&
                            bit_width((is_float(x->type.dtype) ? y : x)->type.dtype) <= 16;
  if (x && y && x->type.shape == y->type.shape) {
    change.cast = cast;
    if (!may_be_codes) change.elements = compare_elements(*x, *y, Order::same, tolerance);
    if (change.elements && hides_all(tolerance, *x, *y, *change.elements)) return std::nullopt;
  }
  constexpr std::size_t most_shown = 6;
  const bool is_cast_only =
      change.cast && (!change.elements || change.elements->is_rounding || change.elements->differing == 0);
  if (x && y && (change.cast || x->type.dtype == y->type.dtype) && !is_cast_only && x->size() <= most_shown &&
      y->size() <= most_shown && value_text(*x) != value_text(*y)) {
    change.before = value_text(*x);
    change.after = value_text(*y);
  }
  const auto* these = a.as<DenseStringAttr>();
  if (const auto* those = b.as<DenseStringAttr>(); these && those && these->shape == those->shape) {
    ElementChanges& changes = change.elements.emplace(ElementChanges{0, these->size(), 0});
    for (std::size_t i = 0; i < changes.total; ++i) changes.differing += these->at(i) == those->at(i) ? 0U : 1U;
  }
  return change;
}

}  // namespace congru::graph
