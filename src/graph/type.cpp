#include <fmt/ranges.h>

#include <algorithm>
#include <charconv>
#include <congru/core/text.hpp>
#include <congru/graph/type.hpp>

#include "graph/schema.hpp"

namespace congru::graph {
namespace {

bool is_identifier(std::string_view text) {
  const auto is_letter = [](char c) { return c == '_' || ((c | ' ') >= 'a' && (c | ' ') <= 'z'); };
  const auto is_plain = [&](char c) { return is_letter(c) || (c >= '0' && c <= '9'); };
  return !text.empty() && is_letter(text[0]) && std::ranges::all_of(text, is_plain);
}

std::string dimension_text(const Dimension& dimension) {
  if (const auto* symbol = std::get_if<String>(&dimension))
    return is_identifier(*symbol) ? symbol->str() : quote(*symbol);
  const auto* size = std::get_if<std::int64_t>(&dimension);
  return size ? std::to_string(*size) : "?";
}

/// What a type writes before its inner one.
std::string head_text(const Type& type) {
  const std::string element = type.element ? to_string(*type.element) : fmt::format("type{}", type.element_code);
  switch (type.is) {
    case Type::Is::tensor:
    case Type::Is::sparse_tensor:
      return fmt::format(
          "{}{}[{}]", type.is == Type::Is::tensor ? "" : "sparse ", element,
          fmt::join(type.shape ? transform(*type.shape, dimension_text) : Array<std::string>{"..."}, ","));
    case Type::Is::sequence:
      return "sequence<";
    case Type::Is::optional:
      return "optional<";
    case Type::Is::map:
      return "map<" + element + ',';
    case Type::Is::opaque:
      return fmt::format("opaque<{},{}>", quote(type.domain), quote(type.name));
    default:
      return {};
  }
}

bool has_inner(const Type& type) {
  return type.is == Type::Is::sequence || type.is == Type::Is::optional || type.is == Type::Is::map;
}

class TypeParser {
 public:
  explicit TypeParser(std::string_view text) : whole_(text), rest_(text) {}

  Ref<Type> parse() && {
    std::vector<Ref<Type>> outer;
    Ref<Type> type;
    while (!type && !rest_.empty() && rest_[0] != '>') {
      type =
          cast<Type>(make_node(node_type<Type>(), nullptr, [&](Node& node) { read_head(static_cast<Type&>(node)); }));
      if (has_inner(*type)) outer.push_back(std::exchange(type, nullptr));
    }
    for (; !outer.empty(); outer.pop_back()) {
      expect(">");
      type = modified(*outer.back(), [&](Type& holder) { holder.inner = type; });
    }
    if (!rest_.empty()) fail();
    return type;
  }

 private:
  [[noreturn]] void fail() const { throw Error(fmt::format("{} is not a type, such as f32[batch,3]", quote(whole_))); }

  bool take(std::string_view word) {
    if (!rest_.starts_with(word)) return false;
    rest_.remove_prefix(std::min(rest_.size(), rest_.find_first_not_of(' ', word.size())));
    return true;
  }
  void expect(std::string_view word) {
    if (!take(word)) fail();
  }

  std::string_view word() {
    const std::string_view found = rest_.substr(0, rest_.find_first_of("[],<> "));
    take(found);
    return found;
  }

  [[nodiscard]] std::int64_t number(std::string_view text) const {
    std::int64_t value = 0;
    const auto [end, failure] = std::from_chars(text.data(), text.data() + text.size(), value);
    if (failure != std::errc() || end != text.data() + text.size()) fail();
    return value;
  }

  String quoted() {
    std::size_t end = 1;
    while (end < rest_.size() && rest_[end] != '"') end += rest_[end] == '\\' ? 2U : 1U;
    if (end >= rest_.size() || rest_[0] != '"') fail();
    const std::optional<std::string> text = unescape(rest_.substr(1, end - 1));
    if (!text) fail();
    take(rest_.substr(0, end + 1));
    return *text;
  }

  void read_element(Type& type) {
    const std::string_view name = word();
    if (name.starts_with("type")) return void(type.element_code = number(name.substr(4)));
    const auto* found = std::ranges::find(element_types, name, [](DType dtype) { return to_string(dtype); });
    if (found == std::end(element_types)) fail();
    type.element = *found;
  }

  Dimension dimension() {
    if (take("?")) return {};
    if (rest_.starts_with('"')) return quoted();
    const std::string_view text = word();
    return is_identifier(text) ? Dimension(String(text)) : Dimension(number(text));
  }

  void read_tensor(Type& type) {
    type.is = take("sparse ") ? Type::Is::sparse_tensor : Type::Is::tensor;
    read_element(type);
    expect("[");
    if (take("...]")) return;
    Array<Dimension>& shape = type.shape.emplace();
    while (!take("]")) {
      if (!shape.empty()) expect(",");
      shape.push_back(dimension());
    }
  }

  void read_head(Type& type) {
    if (take("unknown ")) type.unknown_fields = quoted();
    if (rest_.empty() || rest_[0] == '>') {
      type.is = Type::Is::unknown;
    } else if (take("sequence<")) {
      type.is = Type::Is::sequence;
    } else if (take("optional<")) {
      type.is = Type::Is::optional;
    } else if (take("map<")) {
      type.is = Type::Is::map;
      read_element(type);
      expect(",");
    } else if (take("opaque<")) {
      type.is = Type::Is::opaque;
      type.domain = quoted();
      expect(",");
      type.name = quoted();
      expect(">");
    } else {
      read_tensor(type);
    }
  }

  std::string_view whole_;
  std::string_view rest_;
};

}  // namespace

Ref<Type> Type::of(const TensorType& tensor) {
  return make<Type>(tensor.dtype, transform(tensor.shape, [](std::int64_t size) { return Dimension(size); }));
}

Ref<Type> Type::parse(std::string_view text) { return TypeParser(text).parse(); }

std::optional<TensorType> Type::fixed() const {
  if (is != Is::tensor || !element || !shape) return std::nullopt;
  TensorType tensor{*element, {}};
  for (const Dimension& dimension : *shape) {
    const auto* size = std::get_if<std::int64_t>(&dimension);
    if (!size || *size < 0) return std::nullopt;
    tensor.shape.push_back(*size);
  }
  return tensor;
}

void Type::check() const {
  if (element) congru::check(*element);
  if (inner && !has_inner(*this)) throw Error("only a sequence, an optional or a map has an inner type");
  if (shape && is != Is::tensor && is != Is::sparse_tensor) throw Error("only a tensor has a shape");
}

std::string Type::congru_text() const {
  std::string text;
  std::size_t open = 0;
  for (const Type* type = this; type; type = type->inner.get()) {
    if (!type->unknown_fields.empty())
      text += "unknown " + quote(type->unknown_fields) + (type->is == Is::unknown ? "" : " ");
    text += head_text(*type);
    open += has_inner(*type) ? 1U : 0U;
  }
  return text.append(open, '>');
}

}  // namespace congru::graph

CONGRU_COMPILE_NODE(congru::graph::Type)
