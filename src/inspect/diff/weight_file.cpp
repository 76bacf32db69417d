#include "inspect/diff/weight_file.hpp"

#include <fmt/format.h>

#include <bit>

namespace congru::graph {
namespace {

/// What stands in place of `weight` in the name of its scale. Each one multiplies, whatever its name suggests.
constexpr std::string_view scale_names[] = {"weight_scale", "weight_scale_inv", "scale_weight", "scale"};

/// Null unless it holds codes of at most a byte.
std::optional<Reals> codes_of(const Weight& weight) {
  if (weight.value.as<BlockAttr>()) return reals_of(weight.value);
  const auto* dense = weight.value.as<DenseAttr>();
  if (!dense || !is_real(*dense) || dense->type.dtype == DType::boolean || bit_width(dense->type.dtype) > 8)
    return std::nullopt;
  const auto read = [held = ref_to(*dense)](std::size_t first, std::span<float> out) { read_reals(*held, first, out); };
  return Reals{dense->type.shape, read, dense->data};
}

/// How long `count` blocks are that cover an axis. Their length is a power of two, and the last may be cut short, as
/// five blocks of 128 cover 576. Failing that they are equal. Zero if neither fits.
std::size_t block_length(std::size_t length, std::size_t count) {
  if (count == 0 || count > length) return 0;
  if (const std::size_t power = std::bit_ceil((length - 1) / count + 1); (length - 1) / power + 1 == count)
    return power;
  return length % count == 0 ? length / count : 0;
}

const DenseAttr* real_tensor(const Weight* weight) {
  const auto* dense = weight ? weight->value.as<DenseAttr>() : nullptr;
  return dense && is_real(*dense) ? dense : nullptr;
}

}  // namespace

WeightFile::WeightFile(const Model& given) : model(given) {
  for (const Weight& weight : model.weights) by_name_.set(weight.name, &weight);
  for (const Weight& weight : model.weights) find_scaling(weight);
}

void WeightFile::find_scaling(const Weight& weight) {
  constexpr std::string_view ending = "weight";
  const std::optional<Reals> codes = codes_of(weight);
  if (!codes || codes->shape.empty()) return;
  // The fused experts of a layer are a bare parameter, such as `experts.down_proj` with `experts.down_proj_scale_inv`.
  const bool is_bare = !weight.name.ends_with(ending);
  const std::string stem = is_bare ? weight.name : weight.name.substr(0, weight.name.size() - ending.size());
  Scaling scaling{nullptr, find(weight.name + "_zero_point"), {}};
  for (const std::string_view name : scale_names) {
    if (scaling.scale || (is_bare && !name.starts_with(ending))) break;
    scaling.scale = find(stem + std::string(is_bare ? name.substr(ending.size()) : name));
  }
  const DenseAttr* scale = real_tensor(scaling.scale);
  const DenseAttr* zero_point = real_tensor(scaling.zero_point);
  if (!scale || !is_float(scale->type.dtype) ||
      (scaling.zero_point && (!zero_point || zero_point->size() != scale->size())))
    return;
  // Bytes without a zero point hold two smaller codes each, and a second scale belongs to such a scheme too.
  const auto* dense = weight.value.as<DenseAttr>();
  if ((dense && dense->type.dtype == DType::u8 && !zero_point) || find(weight.name + "_scale_2")) return;
  const Array<std::int64_t> counts = scale->size() == 1 ? Array<std::int64_t>() : scale->type.shape;
  if (counts.size() > codes->shape.size()) return;
  for (std::size_t axis = 0; axis < codes->shape.size(); ++axis) {
    const auto count = static_cast<std::size_t>(axis < counts.size() ? counts[axis] : 1);
    if (scaling.lengths.emplace_back(block_length(static_cast<std::size_t>(codes->shape[axis]), count)) == 0) return;
  }
  owners_.set(scaling.scale, &weight);
  if (zero_point) owners_.set(scaling.zero_point, &weight);
  scalings_.set(&weight, std::move(scaling));
}

Valued WeightFile::valued(const Weight& weight) const {
  const Scaling* scaling = scalings_.lookup(&weight);
  if (!scaling) return {weight.value};
  Reals values = codes_of(weight).value_or(Reals());
  values.read = [codes = values, lengths = scaling->lengths, scale = real_tensor(scaling->scale),
                 zero_point = real_tensor(scaling->zero_point)](std::size_t first, std::span<float> out) {
    codes.read(first, out);
    const auto width = static_cast<std::size_t>(codes.shape.back());
    while (!out.empty()) {
      std::size_t place = 0;
      for (std::size_t axis = lengths.size(), rest = first, step = 1; axis-- > 0;) {
        const auto length = static_cast<std::size_t>(codes.shape[axis]);
        place += rest % length / lengths[axis] * step;
        step *= (length - 1) / lengths[axis] + 1;
        rest /= length;
      }
      float factor = 0;
      float zero = 0;
      read_reals(*scale, place, {&factor, 1});
      if (zero_point) read_reals(*zero_point, place, {&zero, 1});
      const std::size_t column = first % width;
      const std::size_t count = std::min({out.size(), width - column, lengths.back() - column % lengths.back()});
      for (float& value : out.first(count)) value = (value - zero) * factor;
      first += count;
      out = out.subspan(count);
    }
  };
  return {weight.value, std::move(values)};
}

std::string_view WeightFile::architecture() const {
  constexpr std::size_t text_start = 12;  // After its type and its length.
  const Setting* setting = model.settings ? model.settings->lookup("general.architecture") : nullptr;
  if (!setting || setting->encoded.size() < text_start) return {};
  return {reinterpret_cast<const char*>(setting->encoded.data()) + text_start, setting->encoded.size() - text_start};
}

std::size_t WeightFile::heads_of(const Weight& weight) const {
  const bool is_key = weight.name.find(".attn_k.") != std::string::npos;
  if (!model.settings || (!is_key && weight.name.find(".attn_q.") == std::string::npos)) return 0;
  const std::string key = fmt::format("{}.attention.head_count", architecture());
  const Setting* count = is_key ? model.settings->lookup(key + "_kv") : nullptr;
  if (!count) count = model.settings->lookup(key);
  return count ? count->number.value_or(0) : 0;
}

}  // namespace congru::graph
