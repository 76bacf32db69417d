#include "structure/stored/load_plan.hpp"

#include <fmt/format.h>

#include <algorithm>
#include <congru/core/text.hpp>

#include "core/boxes.hpp"

namespace congru::detail {
namespace {

bool is_positional(const FieldType& type) { return std::ranges::count(type.parts, "", &Field::name) != 0; }

bool can_become(const FieldType& saved, const FieldType& declared) {
  if (is_text(saved.kind) && is_text(declared.kind)) return true;
  if (saved.kind != declared.kind) return false;
  if (is_scalar(saved.kind)) return saved.size == declared.size;
  if (!is_positional(saved) && !is_positional(declared)) return true;
  const auto unnamed_alike = [](const Field& a, const Field& b) { return a.name.empty() == b.name.empty(); };
  return std::ranges::equal(saved.parts, declared.parts, unnamed_alike);
}

/// Null if its value is not wanted.
const Field* field_for(const Field& saved, const FieldType& record, const std::string& place) {
  if (const auto found = std::ranges::find(record.parts, saved.name, &Field::name); found != record.parts.end())
    return &*found;
  if (saved.role == Role::ignored || std::ranges::count(record.derived, saved.name, &Field::name) != 0) return nullptr;
  throw Error(fmt::format("{} was saved with the field {}, which this program does not declare", printable(place),
                          quote(saved.name)));
}

bool any_part(const FieldType& type, FunctionRef<bool(const FieldType&)> test) {
  return test(type) || std::ranges::any_of(type.parts, [&](const Field& part) { return any_part(part.type, test); });
}

/// For two types with one signature.
bool has_same_enums(const FieldType& saved, const FieldType& declared) {
  const auto is_declared = [&](const FieldType::Enumerator& one) {
    return std::ranges::count(declared.enumerators, one.name, &FieldType::Enumerator::name) != 0;
  };
  return saved.is_enum == declared.is_enum &&
         (saved.enumerators.empty() || std::ranges::any_of(saved.enumerators, is_declared)) &&
         std::ranges::equal(saved.parts, declared.parts, has_same_enums, &Field::type, &Field::type);
}

}  // namespace

Plan make_plan(const FieldType& saved, const FieldType* declared, const std::string& place, SavedText text) {
  if (declared && !can_become(saved, *declared)) {
    throw Error(fmt::format("{} was saved as {}, but is declared as {}", printable(place), printable(signature(saved)),
                            signature(*declared)));
  }
  Plan plan{&saved, declared, declared && text != SavedText::exact ? declared->kind : saved.kind};
  plan.renumbers = declared && saved.is_enum && saved.enumerators != declared->enumerators;
  for (const Field& part : saved.parts) {
    const Field* field = !declared           ? nullptr
                         : part.name.empty() ? &declared->parts.at(plan.parts.size())
                                             : field_for(part, *declared, place);
    plan.parts.push_back(make_plan(part.type, field ? &field->type : nullptr,
                                   part.name.empty() ? place : place + '.' + part.name, text));
    plan.parts.back().offset = field ? field->offset : 0;
  }
  for (const Field& field : declared ? std::span(declared->parts) : std::span<const Field>()) {
    if (std::ranges::count(saved.parts, field.name, &Field::name) != 0) continue;
    if (field.is_required)
      throw Error(
          fmt::format("{} was saved without the field {}, which has no default", printable(place), quote(field.name)));
    if (declared->defaults) plan.unsaved.push_back(&field);
  }
  return plan;
}

const NodeType& box_for(const FieldType& saved, SavedText text) {
  const bool has_enums = any_part(saved, [](const FieldType& type) { return type.is_enum; });
  const auto has_std_text = [](const FieldType& fields) {
    return any_part(fields, [](const FieldType& type) { return type.kind == Kind::std_string; });
  };
  const bool wants_std_text = text == SavedText::as_declared_but_std_in_boxes || has_std_text(saved);
  const NodeType* best = nullptr;
  for (const NodeType* type : types_named(std::string(box_prefix) + signature(saved))) {
    // A container of one kind of node is only worth the risk of a refusal if enumerators have to be renumbered.
    const bool is_narrow = any_part(type->fields, [](const FieldType& part) { return part.accepts != nullptr; });
    const bool fits =
        text == SavedText::exact ? has_same_enums(saved, type->fields) : wants_std_text || !has_std_text(type->fields);
    if (!type->cpp_type || !fits || (is_narrow && !has_enums && text != SavedText::as_declared_but_std_in_boxes))
      continue;
    if (!best || (has_std_text(best->fields) != wants_std_text && has_std_text(type->fields) == wants_std_text))
      best = type;
  }
  return best ? *best : generic_box(saved);
}

}  // namespace congru::detail
