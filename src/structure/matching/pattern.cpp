// Making patterns. Each part is checked against its field once, and takes the form that the matcher reads.
#include <fmt/format.h>

#include <algorithm>
#include <congru/containers/map.hpp>
#include <congru/core/value.hpp>
#include <congru/structure/print.hpp>
#include <numeric>

#include "structure/matching/fitting.hpp"
#include "structure/matching/program.hpp"

namespace congru {
namespace detail {
namespace {

using Is = Pattern::Is;

const Pattern::Data* new_data() { return new CompiledPattern({}); }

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
  if (is_text(field.kind) && is_text(given.kind) && field.kind != given.kind) {
    const std::string_view text = text_of(given, part->literal.get());
    return field.kind == Kind::string
               ? Pattern(String(text))
               : Pattern(
                     Pattern::Data{.is = Is::literal, .type = &field, .literal = std::make_shared<std::string>(text)});
  }
  if (!(is_text(field.kind) && is_text(given.kind)) && !are_stored_alike(given, field)) fail_fit(part, field);
  return part;
}

/// Whether it, or a side of it, stands for a whole choice and not for one alternative.
bool has_choice(const Pattern& part) {
  if (part->is == Is::both) return std::ranges::any_of(part->parts, has_choice);
  return part->type && part->type->kind == Kind::choice;
}

/// A `Value` holds a container in a box, whose type depends on the elements.
Pattern fit_boxed(const Pattern& part, const FieldType& value) {
  Pattern::Data layouts{.is = Is::either, .type = &value};
  for (const NodeType* box :
       {&node_type<Box<Array<std::int64_t>>>(), &node_type<Box<Array<double>>>(), &node_type<Box<Array<String>>>(),
        &node_type<Box<Array<Value>>>(), &node_type<Box<Array<int>>>(), &node_type<Box<Array<float>>>(),
        &node_type<Box<Array<Ref<>>>>(), &node_type<Box<Map<String, Value>>>()}) {
    try {
      layouts.parts.emplace_back(
          Pattern::Data{.is = Is::alternative, .index = value.parts.size() - 1, .parts = {pattern(*box, {&part, 1})}});
    } catch (const Error&) {
      continue;
    }
  }
  if (layouts.parts.empty()) fail_fit(part, value);
  return Pattern(std::move(layouts));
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
  if (signature(choice) != signature(field_type<Value>())) fail_fit(part, choice);
  return fit_boxed(part, choice);
}

Pattern with_parts(const Pattern& part, std::vector<Pattern> parts) {
  Pattern::Data data = *part.get();
  data.parts = std::move(parts);
  return Pattern(std::move(data));
}

/// In a list or a map, what is absent has no value.
Pattern fit_member(const Pattern& part, const FieldType& type) {
  return part->is == Is::maybe ? maybe(fit(part->parts[0], type)) : fit(part, type);
}

Pattern fit_maybe(const Pattern& part, const FieldType& field) {
  if (field.kind == Kind::ref) return with_parts(part, {fit(part->parts[0], field), nullptr});
  const auto is_none = [](const Field& one) { return one.type.kind == Kind::record && one.type.parts.empty(); };
  const auto none = std::ranges::find_if(field.parts, is_none);
  if (field.kind != Kind::choice || none == field.parts.end()) fail_fit(part, field);
  const auto index = static_cast<std::size_t>(none - field.parts.begin());
  return with_parts(part, {fit(part->parts[0], field),
                           Pattern(Pattern::Data{.is = Is::alternative, .index = index, .parts = {anything}})});
}

Pattern fit_entries(const Pattern& part, const FieldType& map) {
  if (!map.is_map) fail_fit(part, map);
  std::vector<Pattern> parts;
  for (std::size_t i = 0; i < part->parts.size(); i += 2) {
    parts.push_back(fit(part->parts[i], element_type(map).parts[0].type));
    if (parts.back()->is != Is::literal) fail("the key of an entry is a plain value, and no pattern");
    parts.push_back(fit_member(part->parts[i + 1], element_type(map).parts[1].type));
  }
  return with_parts(part, std::move(parts));
}

/// An integer may go to a float, but not the other way.
bool can_take_result(const FieldType& result, const FieldType& field) {
  if (result.kind == Kind::boolean || field.is_enum) return field.kind == Kind::boolean;
  return field.kind == Kind::floating || (is_integer(field) && is_integer(result));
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
    const Pattern one = fit_member(is_rest ? element->parts[0] : element, element_type(field));
    if (is_rest && one->is != Is::hole) fail_fit(element, field);
    fitted.parts.push_back(is_rest ? element : one);
  }
  return Pattern(std::move(fitted));
}

}  // namespace

bool are_stored_alike(const FieldType& a, const FieldType& b) {
  const auto alike = [](const Field& x, const Field& y) {
    return x.offset == y.offset && x.role == y.role && are_stored_alike(x.type, y.type);
  };
  const bool is_one_type = a.cpp_type && b.cpp_type ? *a.cpp_type == *b.cpp_type : a.contents == b.contents;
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
  if (part->is == Is::maybe) return fit_maybe(part, field);
  if (part->is == Is::either) {
    std::vector<Pattern> alternatives;
    for (const Pattern& alternative : part->parts) alternatives.push_back(fit(alternative, field));
    return with_parts(part, std::move(alternatives));
  }
  if (part->is == Is::both && (field.kind != Kind::choice || has_choice(part)))
    return Pattern(Pattern::Data{.is = Is::both, .parts = {fit(part->parts[0], field), fit(part->parts[1], field)}});
  if (part->is == Is::alternative && field.kind == Kind::choice && part->index < field.parts.size()) {
    const Pattern held = fit(part->parts[0], field.parts[part->index].type);
    return Pattern(Pattern::Data{.is = Is::alternative, .index = part->index, .parts = {held}});
  }
  if (field.kind == Kind::choice && !has_choice(part)) return fit_choice(part, field);
  if (part->is == Is::literal) return fit_literal(part, field);
  if (part->is == Is::parts) return fit_parts(part, field);
  if (part->is == Is::entries) return fit_entries(part, field);
  if (part->is == Is::computed && !can_take_result(*part->type, field)) fail_fit(part, field);
  if (part->is == Is::computed) return part;
  if (part->is == Is::rest) fail("a Rest stands only among elements(...)");
  const bool is_exact = part->is == Is::node && part->node_type->hooks.create;
  const bool fits = part->type ? can_hold(*part->type, field)
                               : field.kind == Kind::ref && (!is_exact || accepts(field, *part->node_type));
  if (!fits || part->is == Is::alternative) fail_fit(part, field);
  return part;
}

Set<const Pattern::Data*> holes_of(const Pattern& pattern, Holes which) {
  Set<const Pattern::Data*> holes;
  if (pattern->is == Is::hole || pattern->is == Is::rest || pattern->is_one_value) holes.insert(pattern.get());
  if (pattern->is == Is::rest || (which == Holes::always_taken && pattern->is == Is::maybe)) return holes;
  for (const Pattern& part : pattern->parts) {
    const Set<const Pattern::Data*> inner = holes_of(part, which);
    if (which == Holes::all || pattern->is != Is::either || &part == pattern->parts.data()) {
      for (const Pattern::Data* hole : inner) holes.insert(hole);
      continue;
    }
    for (const Pattern::Data* hole : Set<const Pattern::Data*>(holes)) {
      if (!inner.contains(hole)) holes.erase(hole);
    }
  }
  return holes;
}

}  // namespace detail

Pattern::Pattern(Data data) {
  data.size = data.depth = 1;
  for (const Pattern& part : data.parts) {
    data.size += part.is_anything() ? 0 : part->size;
    data.depth = std::max(data.depth, part.is_anything() ? 1 : part->depth + 1);
  }
  if (data.size > largest || data.depth > deepest)
    throw Error(fmt::format("a pattern has at most {} parts, and is at most {} deep", largest, deepest));
  if (data.is != Is::anything) data_ = std::make_shared<const detail::CompiledPattern>(std::move(data));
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

Pattern maybe(const Pattern& part) { return Pattern(Pattern::Data{.is = Pattern::Is::maybe, .parts = {part}}); }

Pattern entries(const std::vector<std::pair<Pattern, Pattern>>& listed) {
  Pattern::Data data{.is = Pattern::Is::entries};
  for (const auto& [key, value] : listed) data.parts.insert(data.parts.end(), {key, value});
  return Pattern(std::move(data));
}

Pattern only_use(const Pattern& node) {
  return Pattern(Pattern::Data{.is = Pattern::Is::only_use, .parts = {detail::fit(node, field_type<Ref<>>())}});
}

Pattern in_order(const Pattern& node) {
  using Is = Pattern::Is;
  Pattern::Data data = *node.get();
  data.is_in_order = node->is == Is::node;
  if (data.is_in_order) return Pattern(std::move(data));
  if (node->is != Is::both && node->is != Is::either && node->is != Is::through && node->is != Is::only_use)
    throw Error(fmt::format("in_order takes a pattern for a node, and not {}", to_string(node)));
  for (Pattern& part : data.parts) part = part->is == Is::hole ? part : in_order(part);
  return Pattern(std::move(data));
}

}  // namespace congru
