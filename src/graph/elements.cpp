#include "graph/elements.hpp"

#include <fmt/format.h>

#include <congru/attr/dense_string.hpp>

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
    if (width_ <= 64) return {read_bits(tensor_.data.data(), first, width_), 0};
    return {word<std::uint64_t>(first / 8), word<std::uint64_t>(first / 8 + 8)};
  }

  [[nodiscard]] Number number(std::size_t i) const {
    if (tensor_.splat) i = 0;
    if (tensor_.type.dtype == DType::f32) return word<float>(i * sizeof(float));
    const auto widen = []<class T>(T value) {
      if constexpr (std::is_same_v<T, Number>) {
        return value;
      } else {
        return Number(static_cast<double>(value));
      }
    };
    return std::visit(widen, read_element(tensor_.type.dtype, tensor_.data.data(), i));
  }

  /// The bytes of the elements from `first`, which is a multiple of eight, up to `last`. Empty for a splat.
  [[nodiscard]] Bytes::Span block(std::size_t first, std::size_t last) const {
    return tensor_.splat ? Bytes::Span()
                         : tensor_.data.span().first((last * width_ + 7) / 8).subspan(first * width_ / 8);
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

/// Where element `i` of a matrix lies in its transpose.
std::size_t transposed_index(std::int64_t rows, std::int64_t columns, std::size_t i) {
  return i % static_cast<std::size_t>(columns) * static_cast<std::size_t>(rows) + i / static_cast<std::size_t>(columns);
}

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
  return changes.differing == 0 && (a.type.dtype == b.type.dtype || (tolerance.is_set() && is_float(a.type.dtype) &&
                                                                     kind_of(a.type.dtype) == kind_of(b.type.dtype)));
}

ElementChanges compare_elements(const DenseAttr& a, const DenseAttr& b, Order order, Tolerance tolerance) {
  const Elements left(a);
  const Elements right(b);
  const bool same_type = a.type.dtype == b.type.dtype;
  if (!is_float(a.type.dtype) || !is_float(b.type.dtype)) tolerance = {};
  const bool by_value = !same_type || tolerance.is_set();
  const Array<std::int64_t> shape = squeezed(a.type.shape);
  ElementChanges changes{0, a.size(), 0};
  const std::size_t count = a.splat && b.splat ? 1 : changes.total;
  for (std::size_t first = 0; first < count; first += block_elements) {
    const std::size_t last = std::min(count, first + block_elements);
    const Bytes::Span x = left.block(first, last);
    const Bytes::Span y = right.block(first, last);
    const bool is_same_block =
        same_type && order == Order::same && !a.splat && !b.splat && std::memcmp(x.data(), y.data(), x.size()) == 0;
    for (std::size_t i = first; i < last && !is_same_block; ++i) {
      const std::size_t j = order == Order::same ? i : transposed_index(shape[0], shape[1], i);
      if (same_type && left.bits(i) == right.bits(j)) continue;
      const Number p = left.number(i);
      const Number q = right.number(j);
      const bool is_hidden = by_value && tolerance.hides(p.real(), q.real()) && tolerance.hides(p.imag(), q.imag());
      if (!is_hidden) ++changes.differing;
      const double distance = p.imag() == q.imag() ? std::abs(p.real() - q.real()) : std::abs(p - q);
      if (distance > changes.largest || (std::isnan(distance) && !is_hidden)) changes.largest = distance;
    }
    a.data.done_with(x);
    if (order == Order::same) b.data.done_with(y);
  }
  if (order == Order::transposed) b.data.done_with(b.data.span());
  if (count != changes.total) changes.differing *= changes.total;
  return changes;
}

Array<std::int64_t> squeezed(const Array<std::int64_t>& shape) {
  return Array<std::int64_t>(shape | std::views::filter([](std::int64_t dimension) { return dimension != 1; }));
}

Samples samples_of(const DenseAttr& tensor, Order order) {
  // The samples lie close together, so that little of a mapped file is touched.
  const std::size_t count = std::min<std::size_t>(tensor.size(), 64);
  const std::size_t start = tensor.size() / 2 - count / 2;
  const Array<std::int64_t> shape = squeezed(tensor.type.shape);
  Samples samples;
  for (std::size_t i = start; i < start + count; ++i) {
    const Number number = Elements(tensor).number(order == Order::same ? i : transposed_index(shape[1], shape[0], i));
    samples.push_back(number.real());
    if (kind_of(tensor.type.dtype) == DTypeKind::complex) samples.push_back(number.imag());
  }
  tensor.data.done_with(tensor.data.span());
  return samples;
}

double sampled_distance(const Samples& a, const Samples& b) {
  double apart = 0;
  double size = 0;
  for (std::size_t i = 0; i < a.size(); ++i) {
    if (!std::isfinite(a[i] - b[i])) continue;
    apart += std::abs(a[i] - b[i]);
    size += std::max(std::abs(a[i]), std::abs(b[i]));
  }
  return apart == 0 ? 0 : apart / size;
}

std::uint64_t unordered_hash(const DenseAttr& tensor) {
  const Elements elements(tensor);
  const std::size_t count = tensor.size();
  if (tensor.splat) return count * hash_value(elements.bits(0));
  std::uint64_t sum = 0;
  for (std::size_t first = 0; first < count; first += block_elements) {
    const std::size_t last = std::min(count, first + block_elements);
    for (std::size_t i = first; i < last; ++i) sum += hash_value(elements.bits(i));
    tensor.data.done_with(elements.block(first, last));
  }
  return sum;
}

std::string type_text(const Ref<Attr>& tensor) {
  const std::optional<TensorType> type = tensor_type(tensor);
  return type ? to_string(*type) : tensor.as<SparseAttr>() ? "sparse" : "unknown";
}

std::size_t byte_size(const Ref<Attr>& tensor) {
  return tensor.as<DenseAttr>() ? tensor.as<DenseAttr>()->type.byte_size() : 0;
}

std::optional<Change> weight_change(const Ref<Attr>& a, const Ref<Attr>& b, Tolerance tolerance) {
  Change change{.subject = Change::Subject::weight, .what = type_text(b), .bytes = byte_size(b)};
  const auto* x = a.as<DenseAttr>();
  const auto* y = b.as<DenseAttr>();
  if (type_text(a) != change.what) {
    change.before = type_text(a);
    change.after = change.what;
  }
  if (x && y && x->type.shape == y->type.shape) {
    change.elements = compare_elements(*x, *y, Order::same, tolerance);
    if (hides_all(tolerance, *x, *y, *change.elements)) return std::nullopt;
  }
  constexpr std::size_t most_shown = 6;
  if (x && y && x->type.dtype == y->type.dtype && x->size() <= most_shown && y->size() <= most_shown &&
      value_text(*x) != value_text(*y)) {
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
