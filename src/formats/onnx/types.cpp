#include "formats/onnx/types.hpp"

#include <fmt/format.h>

#include <algorithm>
#include <congru/core/text.hpp>

namespace congru::formats::onnx {
namespace {

/// A message as protobuf reads it. The first edition took only its last part.
Parts as_read(Parts parts, Edition edition) {
  if (edition == Edition::first && parts.size() > 1) return {parts.back()};
  return parts;
}

bool is_kind(Key key) {
  using namespace type_field;
  return std::ranges::count(std::array{tensor, sequence, map, opaque, sparse_tensor, optional}, key) != 0;
}

std::string last_text(const Parts& message, Key key) {
  const Parts texts = parts_of(message, key);
  return quote(texts.empty() ? "" : texts.back());
}

std::string element_text(const Parts& message) {
  std::int64_t code = 0;
  each_field(message, [&](const WireField& field) {
    if (field.key == type_field::element_type) code = field.integer();
  });
  const std::optional<DType> type = element_type(code);
  return type ? to_string(*type) : fmt::format("type{}", code);
}

std::string dimension_text(std::string_view message) {
  std::string text = "?";
  each_field(message, [&](const WireField& field) {
    if (field.key == type_field::dim_value) text = std::to_string(field.integer());
    if (field.key != type_field::dim_param || field.payload.empty()) return;
    const auto is_letter = [](char c) { return c == '_' || ((c | ' ') >= 'a' && (c | ' ') <= 'z'); };
    const auto is_plain = [&](char c) { return is_letter(c) || (c >= '0' && c <= '9'); };
    const bool identifier = is_letter(field.payload[0]) && std::ranges::all_of(field.payload, is_plain);
    text = identifier ? std::string(field.payload) : quote(field.payload);
  });
  return text;
}

std::string tensor_text(const Parts& message, Edition edition) {
  const Parts shape = as_read(parts_of(message, type_field::shape), edition);
  if (shape.empty()) return element_text(message) + "[...]";
  std::vector<std::string> dimensions;
  each_field(shape, [&](const WireField& field) {
    if (field.key == type_field::dim) dimensions.push_back(dimension_text(field.payload));
  });
  return fmt::format("{}[{}]", element_text(message), fmt::join(dimensions, ","));
}

}  // namespace

std::optional<DType> element_type(std::int64_t code) {
  using enum DType;
  static constexpr DType types[] = {f32,        u8,      i8,       u16,        i16,    i32,        i64,
                                    string,     boolean, f16,      f64,        u32,    u64,        complex64,
                                    complex128, bf16,    f8e4m3fn, f8e4m3fnuz, f8e5m2, f8e5m2fnuz, u4,
                                    i4,         f4e2m1,  f8e8m0,   u2,         i2,     f6e2m3,     f6e3m2};
  return code >= 1 && code <= std::ssize(types) ? std::optional(types[code - 1]) : std::nullopt;
}

std::string type_text(Parts message, Edition edition) {
  std::string text;
  std::size_t open = 0;
  while (!message.empty()) {
    // The kinds are a `oneof`: the last counts, with the parts that it has had since any other.
    Key kind = 0;
    Parts body;
    std::string unknown;
    each_field(as_read(std::exchange(message, {}), edition), [&](const WireField& field) {
      if (field.key == type_field::denotation) return;
      if (edition == Edition::first) kind = 0, unknown.clear();
      if (!is_kind(field.key)) return void(unknown += field.whole);
      if (std::exchange(kind, field.key) != field.key) body.clear();
      body.push_back(field.payload);
    });
    if (!unknown.empty()) text += "unknown " + quote(unknown) + (kind == 0 ? "" : " ");
    if (kind == type_field::tensor || kind == type_field::sparse_tensor) {
      text += (kind == type_field::tensor ? "" : "sparse ") + tensor_text(body, edition);
    } else if (kind == type_field::sequence || kind == type_field::optional) {
      text += kind == type_field::sequence ? "sequence<" : "optional<";
      message = parts_of(body, type_field::inner);
      ++open;
    } else if (kind == type_field::map) {
      text += "map<" + element_text(body) + ",";
      message = parts_of(body, type_field::map_value);
      ++open;
    } else if (kind == type_field::opaque) {
      text += fmt::format("opaque<{},{}>", last_text(body, type_field::opaque_domain),
                          last_text(body, type_field::opaque_name));
    }
  }
  return text.append(open, '>');
}

}  // namespace congru::formats::onnx
