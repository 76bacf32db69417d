#include "inspect/diff/rearranged.hpp"

#include <algorithm>

namespace congru::graph {
namespace {

/// Reads the columns of a matrix. It keeps a band of them, since reading one alone would touch every row.
class ColumnReader {
 public:
  explicit ColumnReader(Reals matrix)
      : matrix_(std::move(matrix)),
        height_(static_cast<std::size_t>(matrix_.shape[0])),
        width_(static_cast<std::size_t>(matrix_.shape[1])) {}

  void operator()(std::size_t first, std::span<float> out) {
    const bool is_sample = out.size() <= band_width;
    for (float& value : out) {
      const std::size_t column = first / height_;
      const std::size_t row = first % height_;
      if (is_sample) {
        matrix_.read(row * width_ + column, {&value, 1});
      } else {
        if (band_start_ != column - column % band_width) load_band(column - column % band_width);
        value = band_[row * band_width + column % band_width];
      }
      ++first;
    }
  }

 private:
  static constexpr std::size_t band_width = 32;

  void load_band(std::size_t start) {
    band_start_ = start;
    band_.resize(height_ * band_width);
    for (std::size_t row = 0; row < height_; ++row)
      matrix_.read(row * width_ + start,
                   std::span(band_).subspan(row * band_width, std::min(band_width, width_ - start)));
  }

  Reals matrix_;
  std::size_t height_, width_;
  std::optional<std::size_t> band_start_;
  std::vector<float> band_;
};

}  // namespace

std::optional<Reals> with_heads_in_halves(std::optional<Reals> values, std::size_t heads) {
  const std::size_t rows = values && !values->shape.empty() ? static_cast<std::size_t>(values->shape[0]) : 0;
  if (!values || heads == 0 || heads > rows || rows % (2 * heads) != 0) return std::nullopt;
  const std::size_t width = size_of(*values) / rows;
  values->read = [stored = values->read, width, half = rows / heads / 2](std::size_t first, std::span<float> out) {
    while (!out.empty()) {
      const std::size_t row = first / width;
      const std::size_t in_head = row % (2 * half);
      const std::size_t taken = std::min(out.size(), width - first % width);
      stored((row - in_head + in_head % half * 2 + in_head / half) * width + first % width, out.first(taken));
      first += taken;
      out = out.subspan(taken);
    }
  };
  return values;
}

std::optional<Reals> transposed(std::optional<Reals> values) {
  if (!values || values->shape.size() != 2) return std::nullopt;
  values->read = ColumnReader(*values);
  values->shape = {values->shape[1], values->shape[0]};
  return values;
}

std::optional<Reals> plus_one(std::optional<Reals> values) {
  if (!values) return std::nullopt;
  values->read = [stored = values->read](std::size_t first, std::span<float> out) {
    stored(first, out);
    for (float& value : out) value += 1;
  };
  return values;
}

std::optional<Reals> part_of(std::optional<Reals> values, std::size_t first, const Array<std::int64_t>& shape) {
  if (!values) return std::nullopt;
  const std::size_t whole = size_of(*values);
  values->shape = shape;
  if (first > whole || size_of(*values) > whole - first) return std::nullopt;
  values->read = [stored = values->read, first](std::size_t own, std::span<float> out) { stored(first + own, out); };
  return values;
}

}  // namespace congru::graph
