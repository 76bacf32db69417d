#include "inspect/diff/quantised.hpp"

#include <algorithm>
#include <numeric>
#include <ranges>

namespace congru::graph {
namespace {

/// Which operands of an operator are a weight's codes, scale and zero point.
struct Layout {
  std::string_view op;
  std::size_t codes, scale, zero_point;
  std::int64_t axis;                            // Along which a scale that is a list runs.
  std::optional<std::size_t> input_scale = {};  // A bias has the product of two scales.
};

constexpr std::size_t absent = ~std::size_t{0};
constexpr std::size_t applied_later = absent - 1;
constexpr Layout layouts[] = {{"DequantizeLinear", 0, 1, 2, 1},
                              {"QLinearMatMul", 3, 4, 5, -1},
                              {"QLinearConv", 3, 4, 5, 0},
                              {"QGemm", 3, 4, 5, -1},
                              {"QLinearConv", 8, 4, absent, 0, 1},
                              {"QGemm", 6, 4, absent, -1, 1},
                              {"QLinearAdd", 0, 1, 2, 0},
                              {"QLinearAdd", 3, 4, 5, 0},
                              {"QLinearMul", 0, 1, 2, 0},
                              {"QLinearMul", 3, 4, 5, 0},
                              {"MatMulInteger", 1, applied_later, 3, -1},
                              {"ConvInteger", 1, applied_later, 3, 0},
                              {"DynamicQuantizeMatMul", 1, 2, 3, -1},
                              {"MatMulIntegerToFloat", 1, 3, 5, -1},
                              {"MatMulNBits", 1, 2, 3, 0}};

std::int64_t integer(const Op& op, std::string_view name, std::int64_t otherwise) {
  return op.attributes.get(name).value_or(otherwise).get<std::int64_t>().value_or(otherwise);
}

float real_at(const Ref<DenseAttr>& tensor, std::size_t index) {
  if (!tensor) return 0;
  return is_float(tensor->type.dtype) ? tensor->at<float>(index) : static_cast<float>(tensor->at<std::int64_t>(index));
}

struct Operands {
  Ref<DenseAttr> codes, scale, zero_point;  // The last may be null.
  float factor;
};

/// One scale for all, one for each position along an axis, or one for each block of those.
std::optional<Reals> linear(const Operands& given, std::int64_t axis, std::int64_t block) {
  const Array<std::int64_t>& shape = given.codes->type.shape;
  if (axis < 0) axis += std::ssize(shape);
  const bool is_uniform = given.scale->size() == 1;
  if ((!is_uniform && (axis < 0 || axis >= std::ssize(shape))) || block < 0) return std::nullopt;
  const auto length = is_uniform ? 1 : static_cast<std::size_t>(shape[static_cast<std::size_t>(axis)]);
  const auto step = is_uniform ? given.codes->size()
                               : std::reduce(shape.begin() + axis + 1, shape.end(), std::size_t{1}, std::multiplies());
  const auto width = is_uniform ? 0 : static_cast<std::size_t>(block);
  const std::size_t blocks = width == 0 ? 0 : (length - 1) / width + 1;
  if (given.scale->size() != (width == 0 ? length : given.codes->size() / length * blocks) ||
      (given.zero_point && given.zero_point->size() != given.scale->size() && given.zero_point->size() != 1))
    return std::nullopt;
  auto scales = std::make_shared<std::vector<float>>(given.scale->size());
  auto zeros = std::make_shared<std::vector<float>>(scales->size(), real_at(given.zero_point, 0));
  read_reals(*given.scale, 0, *scales);
  for (float& scale : *scales) scale *= given.factor;
  if (given.zero_point && given.zero_point->size() != 1) read_reals(*given.zero_point, 0, *zeros);
  // Along the last axis the scale changes with each element, and along any other with each run of `step`.
  const bool is_last = step == 1 && width == 0;
  const std::size_t run = is_last ? length : step;
  const std::size_t stride = is_last || width != 0 ? 1 : 0;
  const auto read = [=, codes = given.codes](std::size_t first, std::span<float> out) {
    read_reals(*codes, first, out);
    while (!out.empty()) {
      const std::size_t row = first / step;
      const std::size_t count = std::min(out.size(), run - first % run);
      std::size_t place =
          width == 0 ? row % length : (row / length * blocks + row % length / width) * step + first % step;
      for (float& value : out.first(count)) {
        value = (value - (*zeros)[place]) * (*scales)[place];
        place += stride;
      }
      first += count;
      out = out.subspan(count);
    }
  };
  return Reals{shape, read, given.codes->data};
}

/// MatMulNBits packs the transpose of its K by N matrix, in rows of whole blocks.
std::optional<Reals> packed(const Operands& given, const Op& op) {
  constexpr std::int64_t largest = std::int64_t{1} << 28U;
  const std::array sizes{integer(op, "K", 0), integer(op, "N", 0), integer(op, "block_size", 0),
                         integer(op, "bits", 4)};
  if (std::ranges::min(sizes) <= 0 || std::ranges::max(sizes) > largest || sizes[3] > 8 ||
      (op.inputs.size() > 4 && op.inputs[4]))
    return std::nullopt;
  const auto [rows, columns, width, bits] = std::bit_cast<std::array<std::size_t, 4>>(sizes);
  const std::size_t blocks = (rows - 1) / width + 1;
  const bool has_packed_zeros = given.zero_point && given.zero_point->type.dtype == DType::u8;
  const std::size_t zeros_per_row = has_packed_zeros ? (blocks * bits + 7) / 8 : blocks;
  if (given.codes->type.dtype != DType::u8 || given.codes->size() * 8 != columns * blocks * width * bits ||
      given.scale->size() != columns * blocks ||
      (given.zero_point && given.zero_point->size() != columns * zeros_per_row))
    return std::nullopt;
  const auto read = [=, columns = columns, width = width, bits = bits](std::size_t first, std::span<float> out) {
    const auto code = [&](const DenseAttr& bytes, std::size_t bit) {
      return static_cast<float>(
          read_bits(bytes.data.data(), bytes.splat ? bit % 8 : bit, std::min(bits, bytes.splat ? 8 - bit % 8 : bits)));
    };
    for (float& value : out) {
      const std::size_t row = first / columns;
      const std::size_t column = first++ % columns;
      const std::size_t place = column * blocks + row / width;
      const float zero = !given.zero_point  ? static_cast<float>(1U << (bits - 1))
                         : has_packed_zeros ? code(*given.zero_point, column * zeros_per_row * 8 + row / width * bits)
                                            : real_at(given.zero_point, place);
      value = (code(*given.codes, (column * blocks * width + row) * bits) - zero) * real_at(given.scale, place);
    }
  };
  return Reals{{sizes[0], sizes[1]}, read, given.codes->data};
}

class Finder {
 public:
  explicit Finder(const Comparison& both) : both_(both), flow_(both.flow) {}

  [[nodiscard]] std::optional<Quantised> find(Index constant) const {
    for (const Index reader : readers(constant)) {
      if (std::optional<Quantised> found = as_read_by(constant, constant, reader)) return found;
      if (!flow_[reader].op().is("Gather") || operand(reader, 0) != constant) continue;
      for (const Index next : readers(reader)) {
        // A scale for each position would belong to the gathered tensor's axes.
        std::optional<Quantised> found = as_read_by(constant, reader, next);
        if (found && dense(found->parameters[0])->size() == 1) return found;
      }
    }
    return std::nullopt;
  }

 private:
  [[nodiscard]] std::span<const Index> readers(Index vertex) const {
    constexpr std::size_t most = 64;
    const std::span<const Index> all = both_.readers(both_.slot(vertex));
    return all.first(std::min(all.size(), most));
  }
  [[nodiscard]] Index operand(Index vertex, std::size_t position) const {
    return position < flow_[vertex].operands ? flow_.operands(vertex)[position].vertex : none;
  }
  [[nodiscard]] Ref<DenseAttr> dense(Index vertex) const {
    const Ref<Attr> tensor = both_.tensor(vertex);
    return tensor.as<DenseAttr>() && is_real(*tensor.as<DenseAttr>()) ? cast<DenseAttr>(tensor) : nullptr;
  }
  [[nodiscard]] bool is(Index vertex, std::string_view op) const {
    return flow_[vertex].is == Is::op && flow_[vertex].op().is(op);
  }

  /// In `Mul(Cast(product), Mul(the input's scale, the weight's))`.
  [[nodiscard]] Index later_scale(Index product) const {
    for (const Index cast : readers(product)) {
      for (const Index scaled : is(cast, "Cast") ? readers(cast) : std::span<const Index>()) {
        for (const Edge scales : is(scaled, "Mul") ? flow_.operands(scaled) : std::span<const Edge>()) {
          if (scales.vertex == none || !is(scales.vertex, "Mul")) continue;
          const Index left = operand(scales.vertex, 0);
          const Index right = operand(scales.vertex, 1);
          if (!dense(left) != !dense(right)) return dense(left) ? left : right;
        }
      }
    }
    return none;
  }

  [[nodiscard]] std::optional<Quantised> as_read_by(Index constant, Index codes, Index reader) const {
    const Op& op = flow_[reader].op();
    const Layout* layout = std::ranges::find_if(
        layouts, [&](const Layout& one) { return op.op->name == one.op && operand(reader, one.codes) == codes; });
    if (layout == std::end(layouts)) return std::nullopt;
    const Ref<DenseAttr> input_scale = layout->input_scale ? dense(operand(reader, *layout->input_scale)) : nullptr;
    if (layout->input_scale && (!input_scale || input_scale->size() != 1)) return std::nullopt;
    const Index scale = layout->scale == applied_later ? later_scale(reader) : operand(reader, layout->scale);
    const Index zero_point = operand(reader, layout->zero_point);
    const Operands given{dense(constant), dense(scale), dense(zero_point), input_scale ? real_at(input_scale, 0) : 1};
    if (!given.codes || given.codes->size() == 0 || !given.scale || (zero_point != none && !given.zero_point))
      return std::nullopt;
    const std::int64_t axis = integer(op, "transB", 0) != 0 ? 0 : integer(op, "axis", layout->axis);
    std::optional<Reals> values =
        layout->op == "MatMulNBits" ? packed(given, op) : linear(given, axis, integer(op, "block_size", 0));
    return values ? std::optional(Quantised{*std::move(values), {scale, zero_point}}) : std::nullopt;
  }

  const Comparison& both_;
  const Dataflow& flow_;
};

}  // namespace

std::optional<Quantised> find_quantised(const Comparison& both, Index constant) { return Finder(both).find(constant); }

}  // namespace congru::graph
