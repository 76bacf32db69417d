#pragma once

#include <fmt/format.h>

#include <algorithm>
#include <congru/core/fields.hpp>
#include <congru/core/text.hpp>

namespace congru::detail {

/// Of anything but an integer without a label.
std::string leaf_text(const FieldType& type, const void* value);

/// The start of a value's text, without its ignored fields. A variable or a distinct node keeps the first of those that
/// is text, since only its name tells it from another.
std::string brief_text(AnyView value);

/// The text of one node or value. `Page` has `write(text)`, and `write(node)` for each node that stands in it.
template <class Page>
class Layout {
 public:
  void lay_out(const Node& node) {
    const NodeType& type = type_of(node);
    if (type.identity == Identity::box) return lay_out(type.fields.parts[0].type, at(&node, type.fields.parts[0]));
    if (type.hooks.text) return write(printable(type.hooks.text(node)));
    write(type.printable_name);
    lay_out_record(type.fields, &node, has_identity(type));
  }

  void lay_out(const FieldType& type, const void* value) {
    if (type.kind != Kind::ref) return lay_out_content(type, value);
    node_at(value) ? write(*node_at(value)) : write("null");
  }

  bool is_brief = false;  ///< As for `brief_text`.

 private:
  friend Page;
  Layout() = default;

  template <class Piece>
  void write(const Piece& piece) {
    static_cast<Page&>(*this).write(piece);
  }
  void write_number(const fmt::format_int& number) { write(std::string_view(number.data(), number.size())); }

  void lay_out_record(const FieldType& record, const void* value, bool needs_name = false) {
    write('(');
    const Field* first = record.parts.data();
    for (const Field& field : record.parts) {
      if (field.role == Role::ignored && is_brief && !(is_text(field.type.kind) && std::exchange(needs_name, false))) {
        if (&field == first) ++first;
        continue;
      }
      if (&field != first) write(", ");
      if (!field.name.empty()) {
        write(field.name);
        write('=');
      }
      lay_out(field.type, at(value, field));
    }
    write(')');
  }

  void lay_out_content(const FieldType& type, const void* value) {
    if (type.prints_names) {
      const auto found = std::ranges::find(type.enumerators, scalar_bits(type, value), &FieldType::Enumerator::bits);
      if (found != type.enumerators.end()) return write(printable(found->name));
    }
    if (type.kind == Kind::signed_integer && !type.label)
      return write_number(fmt::format_int(signed_value(type, value)));
    if (type.kind == Kind::unsigned_integer && !type.label)
      return write_number(fmt::format_int(scalar_bits(type, value)));
    if (is_leaf(type.kind)) return write(leaf_text(type, value));
    if (type.kind == Kind::record) return lay_out_record(type, value);
    if (type.kind == Kind::choice) {
      const AnyView held = held_by(type, value);
      const bool is_nothing = held.type->kind == Kind::record && held.type->parts.empty();
      return is_nothing ? write("none") : lay_out(*held.type, held.data);
    }
    write(type.kind == Kind::list ? "[" : "{");
    const FieldType& part = element_type(type);
    bool is_first = true;
    each_element(type, value, [&](const void* element) {
      if (!std::exchange(is_first, false)) write(", ");
      if (!type.is_map) return lay_out(part, element);
      lay_out(part.parts[0].type, at(element, part.parts[0]));
      write(": ");
      lay_out(part.parts[1].type, at(element, part.parts[1]));
    });
    write(type.kind == Kind::list ? "]" : "}");
  }
};

}  // namespace congru::detail
