#include <fmt/format.h>

#include <congru/passes/names.hpp>
#include <congru/structure/walk.hpp>

namespace congru {
namespace {

String own_name(const Node& variable) {
  const std::vector<Field>& fields = type_of(variable).fields.parts;
  const auto field = std::ranges::find_if(fields, [](const Field& one) { return detail::is_text(one.type.kind); });
  const std::string_view name =
      field == fields.end() ? "" : detail::text_of(field->type, detail::at(&variable, *field));
  return name.empty() ? "v" : name;
}

}  // namespace

Map<Ref<>, String> unique_names(AnyView root, const Set<String>& reserved) {
  Map<Ref<>, String> names;
  Set<String> taken = reserved;
  // First every name goes to its first owner, so that no suffix can take one.
  std::vector<Ref<>> latecomers;
  walk(root, [&](const Node& node) {
    if (!detail::is_variable(node)) return;
    if (!taken.insert(names.get_or_set(ref_to(node), own_name(node)))) latecomers.push_back(ref_to(node));
  });
  Map<String, std::size_t> suffixes;
  for (const Ref<>& variable : latecomers) {
    const String stem = names.at(variable);
    std::size_t suffix = suffixes.get(stem).value_or(0);
    String name;
    do {
      name = fmt::format("{}_{}", stem.view(), ++suffix);
    } while (!taken.insert(name));
    suffixes.set(stem, suffix);
    names.set(variable, name);
  }
  return names;
}

}  // namespace congru
