// Making patterns. Each part is checked against its field once, and takes the form that the matcher reads.
#include <fmt/format.h>

#include <algorithm>
#include <congru/structure/print.hpp>
#include <numeric>

#include "structure/matching/fitting.hpp"

namespace congru {
namespace detail {
namespace {

using Is = Pattern::Is;

const Pattern::Data* new_data() { return new Pattern::Data; }

bool is_integer(const FieldType& type) {
  return type.kind == Kind::signed_integer || type.kind == Kind::unsigned_integer;
}

[[noreturn]] void fail_fit(const Pattern& part, const FieldType& field) {
  throw Error(fmt::format("{} cannot match {}", to_string(part), signature(field)));
}

/// Whether a hole of that type can hold every value of the field.
bool can_hold(const FieldType& hole, const FieldType& field) {
  if (hole.enumerators != field.enumerators) return false;
  const bool is_wider =
      hole.size > field.size && (hole.kind == field.kind || (hole.kind == Kind::signed_integer && is_integer(field)));
  return (is_scalar(field.kind) && is_wider) || signature(hole) == signature(field);
}

Pattern fit_number(const Pattern& part, const FieldType& field) {
  const FieldType& given = *part->type;
  const void* value = part->literal.get();
  const auto bits = std::make_shared<std::uint64_t>();
  if (given.enumerators != field.enumerators) fail_fit(part, field);
  if (field.kind == Kind::floating && (given.kind == Kind::floating || is_integer(given))) {
    const double number = given.kind != Kind::floating
                              ? static_cast<double>(reflect::View({given, value}).as<std::int64_t>())
                              : reflect::View({given, value}).as<double>();
    *bits = field.size == sizeof(float) ? bits_of(static_cast<float>(number)) : bits_of(number);
  } else {
    assign(field, bits.get(), {given, value}, Enums::by_number);
  }
  return Pattern(Pattern::Data{.is = Is::literal, .type = &field, .literal = bits});
}

Pattern fit_literal(const Pattern& part, const FieldType& field) {
  const FieldType& given = *part->type;
  if (is_scalar(field.kind) && is_scalar(given.kind)) return fit_number(part, field);
  if (field.kind == Kind::list && given.kind == Kind::list) {
    Pattern::Data list{Is::parts};
    each_element(given, part->literal.get(), [&](const void* element) {
      list.parts.emplace_back(
          Pattern::Data{.is = Is::literal, .type = &element_type(given), .literal = {part->literal, element}});
    });
    return fit(Pattern(std::move(list)), field);
  }
  if (!(is_text(field.kind) && is_text(given.kind)) && !are_stored_alike(given, field)) fail_fit(part, field);
  return part;
}

/// Whether it, or a side of it, stands for a whole choice and not for one alternative.
bool has_choice(const Pattern& part) {
  if (part->is == Is::both) return std::ranges::any_of(part->parts, has_choice);
  return part->type && part->type->kind == Kind::choice;
}

Pattern fit_choice(const Pattern& part, const FieldType& choice) {
  // A number goes to the alternative of its own kind, if there is one.
  for (const bool is_exact : {true, false}) {
    for (std::size_t i = 0; i < choice.parts.size(); ++i) {
      if (is_exact && part->type && part->type->kind != choice.parts[i].type.kind) continue;
      try {
        return Pattern(Pattern::Data{.is = Is::alternative, .index = i, .parts = {fit(part, choice.parts[i].type)}});
      } catch (const Error&) {
        continue;
      }
    }
  }
  fail_fit(part, choice);
}

std::vector<Pattern> fit_fields(std::span<const Pattern> given, const FieldType& record) {
  const std::vector<std::size_t> order = struct_order(record);
  if (given.size() > order.size())
    throw Error(fmt::format("it has {} fields, but is given {}", order.size(), given.size()));
  std::vector<Pattern> parts(order.size());
  for (std::size_t i = 0; i < given.size(); ++i) {
    const Field& field = field_at(record, order[i]);
    try {
      parts[order[i]] = fit(given[i], field.type);
      const auto rests = std::ranges::count(given[i]->parts, Is::rest, [](const Pattern& part) { return part->is; });
      if (field.role == Role::multiset && rests > 1) fail("a commutative list has room for one Rest");
    } catch (const Error& error) {
      throw Error(fmt::format("field {}: {}", field.name.empty() ? std::to_string(i) : field.name, error.what()));
    }
  }
  return parts;
}

Pattern fit_parts(const Pattern& part, const FieldType& field) {
  if (part->type) {  // It has been taken out of another pattern.
    if (!are_stored_alike(*part->type, field)) fail_fit(part, field);
    return part;
  }
  Pattern::Data fitted{.is = Is::parts, .type = &field};
  if (field.kind == Kind::record) fitted.parts = fit_fields(part->parts, field);
  if (field.kind != Kind::record && field.kind != Kind::list) fail_fit(part, field);
  for (std::size_t i = 0; field.kind == Kind::list && i < part->parts.size(); ++i) {
    const Pattern& element = part->parts[i];
    const bool is_rest = element->is == Is::rest;
    const Pattern one = fit(is_rest ? element->parts[0] : element, element_type(field));
    if (is_rest && one->is != Is::hole) fail_fit(element, field);
    fitted.parts.push_back(is_rest ? element : one);
  }
  return Pattern(std::move(fitted));
}

void write(const Pattern& pattern, std::vector<const void*>& holes, std::string& text) {
  const auto write_parts = [&](std::string_view open, const FieldType* record, std::string_view close) {
    std::vector<const Pattern*> parts(pattern->parts.size());
    for (std::size_t i = 0; i < parts.size(); ++i) parts[i] = &pattern->parts[record ? struct_order(*record)[i] : i];
    while (record && !parts.empty() && parts.back()->is_anything()) parts.pop_back();
    text += open;
    for (const Pattern* part : parts) {
      if (part != parts[0]) text += pattern->is == Is::both ? " as " : ", ";
      write(*part, holes, text);
    }
    text += close;
  };
  switch (pattern->is) {
    case Is::anything:
      return void(text += '_');
    case Is::hole:
    case Is::rest:
      if (std::ranges::count(holes, pattern.get()) == 0) holes.push_back(pattern.get());
      text += fmt::format("?{}{}", std::ranges::find(holes, pattern.get()) - holes.begin(),
                          pattern->is == Is::rest ? "..." : "");
      return;
    case Is::literal:
      return void(text += to_string(AnyView(*pattern->type, pattern->literal.get()), 80));
    case Is::node:
      return write_parts(pattern->node_type->name + '(', &pattern->node_type->fields, ")");
    case Is::parts:
      return write_parts("[", pattern->type && pattern->type->kind == Kind::record ? pattern->type : nullptr, "]");
    case Is::through:
      return write_parts("through(", nullptr, ")");
    case Is::alternative:
    case Is::both:
      return write_parts("", nullptr, "");
  }
}

}  // namespace

bool are_stored_alike(const FieldType& a, const FieldType& b) {
  const auto alike = [](const Field& x, const Field& y) {
    return x.offset == y.offset && x.role == y.role && are_stored_alike(x.type, y.type);
  };
  const bool is_one_type = a.cpp_type && b.cpp_type ? *a.cpp_type == *b.cpp_type : a.count == b.count;
  return a.kind == b.kind && a.size == b.size && is_one_type && std::ranges::equal(a.parts, b.parts, alike);
}

std::vector<std::size_t> struct_order(const FieldType& record) {
  std::vector<std::size_t> order(record.parts.size() + record.derived.size());
  std::iota(order.begin(), order.end(), 0);
  const bool is_tuple = !record.parts.empty() && record.parts[0].name.empty();
  if (!is_tuple) std::ranges::sort(order, {}, [&](std::size_t i) { return field_at(record, i).offset; });
  return order;
}

Pattern fit(const Pattern& part, const FieldType& field) {
  if (part.is_anything()) return part;
  if (part->is == Is::both && (field.kind != Kind::choice || has_choice(part)))
    return Pattern(Pattern::Data{.is = Is::both, .parts = {fit(part->parts[0], field), fit(part->parts[1], field)}});
  if (part->is == Is::alternative && field.kind == Kind::choice && part->index < field.parts.size()) {
    const Pattern held = fit(part->parts[0], field.parts[part->index].type);
    return Pattern(Pattern::Data{.is = Is::alternative, .index = part->index, .parts = {held}});
  }
  if (field.kind == Kind::choice && !has_choice(part)) return fit_choice(part, field);
  if (part->is == Is::literal) return fit_literal(part, field);
  if (part->is == Is::parts) return fit_parts(part, field);
  if (part->is == Is::rest) fail("a Rest stands only among elements(...)");
  const bool is_exact = part->is == Is::node && part->node_type->hooks.create;
  const bool fits = part->type ? can_hold(*part->type, field)
                               : field.kind == Kind::ref && (!is_exact || accepts(field, *part->node_type));
  if (!fits || part->is == Is::alternative) fail_fit(part, field);
  return part;
}

}  // namespace detail

Pattern::Pattern(Data data) {
  data.size = 1;
  for (const Pattern& part : data.parts) data.size += part.is_anything() ? 0 : part->size;
  if (data.size > largest) throw Error(fmt::format("a pattern has at most {} parts", largest));
  if (data.is != Is::anything) data_ = std::make_shared<const Data>(std::move(data));
}

// Holes go first, since the matcher lets such a hole name a node without hiding the variables that the node defines.
Pattern Pattern::both(const Pattern& a, const Pattern& b) {
  const auto starts_with_hole = [](const Pattern& part) {
    return part->is == Is::both && part->parts[0]->is == Is::hole;
  };
  if (a.is_anything()) return b;
  if (b.is_anything()) return a;
  if (starts_with_hole(a)) return both(a->parts[0], both(a->parts[1], b));
  if (a->is != Is::hole && (b->is == Is::hole || starts_with_hole(b))) return both(b, a);
  return Pattern(Data{.is = Is::both, .parts = {a, b}});
}

const Pattern::Data& Pattern::nothing_asked() noexcept { return detail::once<detail::new_data>(); }

Pattern pattern(const NodeType& type, std::span<const Pattern> fields) {
  try {
    if (!type.hooks.create && !fields.empty()) detail::fail("an abstract base takes no fields");
    return Pattern(
        Pattern::Data{.is = Pattern::Is::node, .node_type = &type, .parts = detail::fit_fields(fields, type.fields)});
  } catch (const Error& error) {
    throw Error(fmt::format("pattern for {}: {}", type.name, error.what()));
  }
}

Pattern through(const Pattern& node) {
  return Pattern(Pattern::Data{.is = Pattern::Is::through, .parts = {detail::fit(node, field_type<Ref<>>())}});
}

std::string to_string(const Pattern& pattern) {
  std::vector<const void*> holes;
  std::string text;
  detail::write(pattern, holes, text);
  return text;
}

}  // namespace congru
