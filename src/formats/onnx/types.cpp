#include "formats/onnx/types.hpp"

#include <fmt/format.h>

#include <algorithm>
#include <congru/core/text.hpp>

#include "formats/onnx/wire.hpp"

namespace congru::formats::onnx {
namespace {

std::string element_text(std::string_view message) {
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

std::string tensor_text(std::string_view message) {
  const std::string_view shape = last_payload(message, type_field::shape);
  if (!shape.data()) return element_text(message) + "[...]";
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

std::string type_text(std::string_view message) {
  std::string text;
  std::size_t open = 0;
  while (!message.empty()) {
    WireField kind{};
    each_field(std::exchange(message, {}), [&](const WireField& field) {
      if (field.key != type_field::denotation) kind = field;
    });
    if (kind.key == type_field::tensor || kind.key == type_field::sparse_tensor) {
      text += (kind.key == type_field::tensor ? "" : "sparse ") + tensor_text(kind.payload);
    } else if (kind.key == type_field::sequence || kind.key == type_field::optional) {
      text += kind.key == type_field::sequence ? "sequence<" : "optional<";
      message = last_payload(kind.payload, type_field::inner);
      ++open;
    } else if (kind.key == type_field::map) {
      text += "map<" + element_text(kind.payload) + ",";
      message = last_payload(kind.payload, type_field::map_value);
      ++open;
    } else if (kind.key == type_field::opaque) {
      text += fmt::format("opaque<{},{}>", quote(last_payload(kind.payload, type_field::opaque_domain)),
                          quote(last_payload(kind.payload, type_field::opaque_name)));
    } else if (kind.key != 0) {
      text += "unknown " + quote(kind.whole);
    }
  }
  return text.append(open, '>');
}

}  // namespace congru::formats::onnx
