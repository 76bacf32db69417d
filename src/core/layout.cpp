#include "core/layout.hpp"

#include <fmt/format.h>

#include <algorithm>
#include <charconv>
#include <congru/core/fields.hpp>
#include <congru/core/text.hpp>
#include <optional>

namespace congru {
namespace {

constexpr std::pair<Kind, std::string_view> brackets[] = {
    {Kind::record, "{,}"}, {Kind::choice, "(|)"}, {Kind::list, "[,]"}, {Kind::unordered, "<,>"}};
constexpr std::pair<Kind, std::string_view> kind_words[] = {
    {Kind::ref, "ref"},     {Kind::boolean, "bool"},     {Kind::string, "string"},      {Kind::std_string, "chars"},
    {Kind::bytes, "bytes"}, {Kind::signed_integer, "i"}, {Kind::unsigned_integer, "u"}, {Kind::floating, "f"}};
constexpr std::pair<Role, std::string_view> role_words[] = {
    {Role::contents, "contents "}, {Role::ignored, "ignored "},   {Role::pair, "pair "},
    {Role::paired, "paired "},     {Role::multiset, "multiset "}, {Role::definition, "defines "}};

template <class Table, class Key>
std::string_view word_in(const Table& table, Key key) {
  for (const auto& [other, word] : table) {
    if (other == key) return word;
  }
  return {};
}

bool has_width(Kind kind) { return detail::is_scalar(kind) && kind != Kind::boolean; }

class LayoutWriter {
 public:
  explicit LayoutWriter(bool is_stored) : is_stored_(is_stored) {}

  std::string run(const FieldType& type) && {
    write(type);
    return std::move(text_);
  }

 private:
  void write(const FieldType& type) {
    const std::string_view marks = word_in(brackets, type.kind);
    if (marks.empty()) return write_leaf(type);
    text_ += marks[0];
    for (const Field& part : type.parts) {
      if (&part != type.parts.data()) text_ += marks[1];
      for (const std::uint32_t length : part.scopes) text_ += fmt::format("scope{} ", length);
      for (const std::uint32_t length : part.recursive_scopes) text_ += fmt::format("recursive{} ", length);
      if (part.role == Role::binder) text_ += fmt::format("binds{} ", part.scope);
      const bool commutes = part.role == Role::pair || part.role == Role::paired || part.role == Role::multiset;
      text_ += commutes && !is_stored_ ? "commutative " : word_in(role_words, part.role);
      if (!part.name.empty()) text_ += part.name + ':';
      write(part.type);
    }
    text_ += marks[2];
  }

  void write_leaf(const FieldType& type) {
    text_ += word_in(kind_words, type.kind == Kind::std_string && !is_stored_ ? Kind::string : type.kind);
    if (has_width(type.kind)) text_ += std::to_string(8 * type.size);
    if (!is_stored_ || !type.is_enum) return;
    text_ += '<';
    for (const auto& [name, bits] : type.enumerators)
      text_ += fmt::format("{}{}={}", text_.ends_with('<') ? "" : " ", name, bits);
    text_ += '>';
  }

  bool is_stored_;
  std::string text_;
};

class LayoutReader {
 public:
  explicit LayoutReader(std::string_view text) : whole_(text), rest_(text) {}

  FieldType run() && {
    FieldType type = read(0);
    require(rest_.empty());
    return type;
  }

 private:
  void require(bool holds) const {
    if (!holds) throw Error(fmt::format("{} is not a layout", quote(whole_.substr(0, 200))));
  }

  bool take(std::string_view word) {
    if (!rest_.starts_with(word)) return false;
    rest_.remove_prefix(word.size());
    return true;
  }

  template <class T>
  T number() {
    T value = 0;
    const auto [end, error] = std::from_chars(rest_.begin(), rest_.end(), value);
    require(error == std::errc());
    rest_ = {end, rest_.end()};
    return value;
  }

  /// Such as `binds2 `, but not the start of a field that is called `binds2`.
  std::optional<std::uint32_t> counted_word(std::string_view word) {
    const std::size_t end = rest_.find_first_not_of("0123456789", word.size());
    if (end == std::string_view::npos || rest_[end] != ' ' || !take(word)) return std::nullopt;
    const auto count = number<std::uint32_t>();
    take(" ");
    return count;
  }

  std::string_view name() {
    if (rest_.find_first_of("{([<") == 0) return {};
    std::size_t end = rest_.find_first_of(":,{} ");
    while (end != std::string_view::npos && rest_.substr(end).starts_with("::"))
      end = rest_.find_first_of(":,{} ", end + 2);
    if (end == std::string_view::npos || rest_[end] != ':') return {};
    return std::exchange(rest_, rest_.substr(end + 1)).substr(0, end);
  }

  void read_field(FieldType& record, int depth) {
    Field field{.type = {Kind::record, 0}};
    while (const auto length = counted_word("scope")) field.scopes.push_back(*length);
    while (const auto length = counted_word("recursive")) field.recursive_scopes.push_back(*length);
    if (const auto length = counted_word("binds")) std::tie(field.role, field.scope) = std::pair(Role::binder, *length);
    for (const auto& [role, word] : role_words) field.role = take(word) ? role : field.role;
    const bool commutes = take("commutative ");
    field.name = name();
    field.type = read(depth);
    const bool follows_pair = !record.parts.empty() && record.parts.back().role == Role::pair;
    if (commutes)
      field.role = field.type.kind == Kind::list ? Role::multiset : follows_pair ? Role::paired : Role::pair;
    record.parts.push_back(std::move(field));
  }

  FieldType read(int depth) {
    require(depth <= 32);
    for (const auto& [kind, marks] : brackets) {
      if (!take(marks.substr(0, 1))) continue;
      FieldType type(kind, 0);
      if (kind == Kind::record && take("}")) return type;
      do {
        kind == Kind::record ? read_field(type, depth + 1) : void(type.add(read(depth + 1)));
      } while (!detail::is_container(kind) && take(marks.substr(1, 1)));
      require(take(marks.substr(2)));
      return type;
    }
    const auto* leaf = std::ranges::find_if(kind_words, [&](const auto& entry) { return take(entry.second); });
    require(leaf != std::end(kind_words));
    const auto bits = has_width(leaf->first) ? number<std::size_t>() : 8;
    require(std::has_single_bit(bits) && bits >= (leaf->first == Kind::floating ? 32 : 8) && bits <= 64);
    FieldType type(leaf->first, bits / 8);
    type.is_enum = detail::is_scalar(type.kind) && take("<");
    while (type.is_enum && !take(">")) {
      take(" ");
      const std::string_view word = rest_.substr(0, rest_.find('='));
      require(take(word) && take("="));
      type.enumerators.push_back({std::string(word), number<std::uint64_t>()});
    }
    return type;
  }

  std::string_view whole_;
  std::string_view rest_;
};

}  // namespace

std::string signature(const FieldType& type) { return LayoutWriter(false).run(type); }

std::string detail::stored_layout(const FieldType& type) { return LayoutWriter(true).run(type); }

FieldType detail::parse_layout(std::string_view text) { return LayoutReader(text).run(); }

}  // namespace congru
