#include <fmt/format.h>

#include <algorithm>
#include <congru/core/text.hpp>
#include <congru/reflect/view.hpp>

namespace congru::reflect {
namespace {

const Field& field_named(const FieldType& record, std::string_view name) {
  for (const auto* fields : {&record.parts, &record.derived}) {
    const auto found = std::ranges::find(*fields, name, &Field::name);
    if (found != fields->end() && !name.empty()) return *found;
  }
  throw Error(fmt::format("there is no field {} in {}", quote(name), signature(record)));
}

Ref<> build(const NodeType& type, const Node* original, std::span<const Argument> fields) {
  return make_node(type, original, [&](Node& node) {
    for (const auto& [name, value] : fields) {
      if (std::ranges::count(type.fields.derived, name, &Field::name) != 0)
        throw Error(fmt::format("{}.{} is derived from the other fields", printable(type.name), printable(name)));
      set(node, name, value);
    }
  });
}

}  // namespace

std::vector<View> View::parts() const {
  std::vector<View> parts;
  if (type().parts.empty()) return parts;
  detail::each_part(type(), value_.data,
                    [&](const FieldType& part, const void* at) { parts.emplace_back(AnyView(part, at)); });
  return parts;
}

View View::operator[](std::string_view name) const {
  const Field& field = field_named(type(), name);
  return AnyView(field.type, detail::at(value_.data, field));
}

void set(Node& node, std::string_view name, AnyView value) {
  if (!detail::header(node).type || detail::summary_of(node).is_sealed)
    detail::fail("only a node that make_node is making can be set");
  try {
    const Field& field = field_named(type_of(node).fields, name);
    detail::assign(field.type, detail::at(&node, field), value, detail::Enums::by_name);
  } catch (const Error& error) {
    throw Error(fmt::format("{}.{}: {}", printable(type_of(node).name), printable(name), error.what()));
  }
}

Ref<> make(const NodeType& type, std::span<const Argument> fields) { return build(type, nullptr, fields); }

Ref<> with(const Node& node, std::span<const Argument> fields) { return build(type_of(node), &node, fields); }

Ref<> held_or_copied(const Node& node) {
  const NodeType& type = type_of(node);
  return detail::summary_of(node).is_sealed ? ref_to(node) : seal(type, type.hooks.create(type, &node));
}

}  // namespace congru::reflect
