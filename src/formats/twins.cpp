#include "formats/twins.hpp"

#include <algorithm>
#include <congru/containers/map.hpp>
#include <map>
#include <ranges>

namespace congru::graph {
namespace {

constexpr std::size_t smallest = 1024;
/// Many matrices with one diagonal would otherwise take quadratic time.
constexpr std::size_t most_tried = 32;

struct Matrix {
  explicit Matrix(const DenseAttr& tensor)
      : data(tensor.data),
        rows(static_cast<std::size_t>(squeezed(tensor.type.shape)[0])),
        columns(tensor.size() / rows),
        width(storage_width(tensor.type.dtype) / 8) {}

  [[nodiscard]] const std::byte* at(std::size_t row, std::size_t column) const {
    return data.data() + (row * columns + column) * width;
  }
  [[nodiscard]] Bytes::Visit visit_rows(std::size_t first, std::size_t end) const {
    return {data, {at(first, 0), at(end, 0)}};
  }
  /// So many rows may be resident at once.
  [[nodiscard]] std::size_t band() const {
    return std::max<std::size_t>(1, (std::size_t{16} << 20U) / (columns * width));
  }

  const Bytes& data;
  std::size_t rows, columns, width;
};

/// Of a few elements that transposing leaves where they are.
std::uint64_t diagonal_hash(const Matrix& matrix) {
  const Bytes::Visit visit(matrix.data);
  const std::size_t middle = std::min(matrix.rows, matrix.columns) / 2;
  std::uint64_t hash = hash_bytes(matrix.at(matrix.rows - 1, matrix.columns - 1), matrix.width);
  for (const std::size_t i : {std::size_t{0}, std::size_t{1}, middle})
    hash = hash_value(std::pair(hash, hash_bytes(matrix.at(i, i), matrix.width)));
  return hash;
}

template <std::size_t width>
bool is_transpose(const Matrix& a, const Matrix& b) {
  constexpr std::size_t tile = 32;
  const auto bands_agree = [&](std::size_t top, std::size_t bottom, std::size_t left, std::size_t right) {
    for (std::size_t first = top; first < bottom; first += tile) {
      for (std::size_t j = left; j < right; ++j) {
        for (std::size_t i = first; i < std::min(bottom, first + tile); ++i) {
          if (std::memcmp(a.at(i, j), b.at(j, i), width) != 0) return false;
        }
      }
    }
    return true;
  };
  for (std::size_t top = 0; top < a.rows; top += a.band()) {
    const std::size_t bottom = std::min(a.rows, top + a.band());
    const Bytes::Visit rows = a.visit_rows(top, bottom);
    for (std::size_t left = 0; left < b.rows; left += b.band()) {
      const std::size_t right = std::min(b.rows, left + b.band());
      if (const Bytes::Visit columns = b.visit_rows(left, right); !bands_agree(top, bottom, left, right)) return false;
    }
  }
  return true;
}

bool is_transpose(const Matrix& a, const Matrix& b) {
  if (a.width <= 2) return a.width == 1 ? is_transpose<1>(a, b) : is_transpose<2>(a, b);
  return a.width == 4 ? is_transpose<4>(a, b) : a.width == 8 ? is_transpose<8>(a, b) : is_transpose<16>(a, b);
}

bool may_have_twin(const DenseAttr* tensor) {
  return tensor && !tensor->splat && tensor->type.shape.size() == 2 && std::ranges::min(tensor->type.shape) > 1 &&
         storage_width(tensor->type.dtype) >= 8 && tensor->data.size() >= smallest;
}

}  // namespace

Array<std::int64_t> squeezed(const Array<std::int64_t>& shape) {
  return Array<std::int64_t>(shape | std::views::filter([](std::int64_t dimension) { return dimension != 1; }));
}

std::optional<bool> is_transpose(const DenseAttr& a, const DenseAttr& b) {
  if (a.type.dtype != b.type.dtype || a.splat || b.splat || a.size() == 0 || storage_width(a.type.dtype) < 8)
    return std::nullopt;
  return is_transpose(Matrix(a), Matrix(b));
}

std::vector<std::pair<std::size_t, std::size_t>> transposed_twins(std::span<const DenseAttr* const> tensors) {
  using Kind = std::tuple<DType, std::int64_t, std::int64_t>;
  const auto kind_of = [&](std::size_t i, std::size_t axis) {
    return Kind(tensors[i]->type.dtype, tensors[i]->type.shape[axis], tensors[i]->type.shape[1 - axis]);
  };
  auto matrices = std::views::iota(std::size_t{0}, tensors.size()) |
                  std::views::filter([&](std::size_t i) { return may_have_twin(tensors[i]); });
  std::map<Kind, std::size_t> counts;
  for (const std::size_t i : matrices) ++counts[kind_of(i, 0)];

  std::map<std::pair<Kind, std::uint64_t>, std::vector<std::size_t>> single;
  std::vector<std::pair<std::size_t, std::size_t>> twins;
  for (const std::size_t i : matrices) {
    if (counts[kind_of(i, 1)] <= (kind_of(i, 0) == kind_of(i, 1) ? 1 : 0)) continue;
    const Matrix matrix(*tensors[i]);
    const std::uint64_t diagonal = diagonal_hash(matrix);
    std::vector<std::size_t>& others = single[{kind_of(i, 1), diagonal}];
    const auto tried = others.end() - std::min<std::ptrdiff_t>(std::ssize(others), most_tried);
    const auto twin =
        std::find_if(tried, others.end(), [&](std::size_t j) { return is_transpose(matrix, Matrix(*tensors[j])); });
    if (twin == others.end()) {
      single[{kind_of(i, 0), diagonal}].push_back(i);
    } else {
      twins.emplace_back(*twin, i);
      others.erase(twin);
    }
  }
  return twins;
}

}  // namespace congru::graph
