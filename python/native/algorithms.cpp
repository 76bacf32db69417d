#include <nanobind/stl/optional.h>
#include <nanobind/stl/pair.h>
#include <nanobind/stl/string.h>
#include <nanobind/stl/vector.h>

#include <congru/passes.hpp>

#include "callbacks.hpp"
#include "module.hpp"

namespace congru::python {
namespace {

using Pairs = std::vector<VariablePair>;

bool walk_with(const Ref<>& term, nb::handle given, bool after) {
  const Callbacks callbacks(given);
  const auto visit = [&](const Node& node) {
    const nb::object result = callbacks(node);
    Walk next = Walk::proceed;
    return result && !result.is_none() && nb::try_cast(result, next, false) ? next : Walk::proceed;
  };
  return (after ? congru::detail::walk_after : congru::detail::walk_before)(term, callbacks.types(), visit);
}

Ref<> merge_with(Ref<> term, nb::handle function) {
  if (function.is_none()) return unlocked([&] { return merge_equal(term); });
  const auto join_field = [&](Node& node, const Field& field, std::span<const void* const> values) {
    const Class& native = class_of(type_of(node));
    const Member& member = *native.member(to_text(field.name));
    const auto read_value = [&](const void* value) { return read(field.type, member.notes, value); };
    const auto join = [&](nb::handle a, nb::handle b) { return call(function, a, b); };
    set_member(native, member, node, congru::detail::joined(values, read_value, join));
  };
  const congru::detail::Join join(join_field);
  congru::detail::merge_equal(field_type<Ref<>>(), &term, &join);
  return term;
}

/// The term, saved with its variables and distinct nodes; those nodes; and the class of every node.
nb::object parts_to_pickle(const Ref<>& term) {
  Array<Ref<>> individuals;
  Set<const NodeType*> types;
  walk(term, [&](const Node& node) {
    const Identity identity = type_of(node).identity;
    if (identity != Identity::box) types.insert(&type_of(node));
    if (identity == Identity::variable || identity == Identity::distinct) individuals.push_back(ref_to(node));
  });
  nb::list classes;
  for (const NodeType* type : types) classes.append(nb::handle(class_of(*type).cls));
  const std::string saved = save(std::pair(term, individuals));
  return nb::make_tuple(nb::bytes(saved.data(), saved.size()), read_any(individuals), classes);
}

std::string_view view_of(const nb::bytes& bytes) { return {bytes.c_str(), bytes.size()}; }

/// Returns the term, and what each of the nodes that were saved with it has become. `known` has the same for those that
/// an earlier term of the pickle holds, and null for the others.
std::pair<Ref<>, std::vector<Ref<>>> unpickle(const nb::bytes& saved, std::vector<Ref<>> known) {
  const std::string_view bytes = view_of(saved);
  const WithoutGil released;
  const auto [term, copies] = load<std::pair<Ref<>, Array<Ref<>>>>(bytes);
  if (copies.size() != known.size()) throw Error("cannot unpickle a term: it is corrupt");
  if (std::ranges::none_of(known, &Ref<>::operator bool)) return {term, {copies.begin(), copies.end()}};
  Map<const Node*, Ref<>*> results;
  for (std::size_t i = 0; i < copies.size(); ++i) results.set(copies[i].get(), &known[i]);
  const auto restore = [&](const Node& node) {
    const Ref<>* result = results.get(&node).value_or(nullptr);
    return result && *result ? std::optional(*result) : std::nullopt;
  };
  const auto rebuild = [&](const Node& node, std::span<Ref<>> parts) {
    Ref<> rebuilt = with_children(node, parts);
    if (Ref<>* result = results.get(&node).value_or(nullptr)) *result = rebuilt;
    return rebuilt;
  };
  Ref<> whole = reflect::fold<Ref<>>(*term, restore, rebuild);
  return {std::move(whole), std::move(known)};
}

void bind_comparisons(nb::module_& module) {
  module.def(
      "equal",
      [](const Ref<>& a, const Ref<>& b, const Pairs& free) {
        return structural_equal(a, b, Array<VariablePair>(free));
      },
      Unlocked());
  module.def(
      "find_renaming",
      [](const Ref<>& a, const Ref<>& b) {
        const std::optional<Array<VariablePair>> pairs = find_renaming(a, b);
        return pairs ? std::optional(Pairs(pairs->begin(), pairs->end())) : std::nullopt;
      },
      Unlocked());
  module.def(
      "fingerprint",
      [](const Ref<>& term, const std::vector<Ref<>>& free, bool with_contents) {
        return fingerprint(term, Array<Ref<>>(free),
                           with_contents ? TensorContents::included : TensorContents::left_out)
            .hex();
      },
      Unlocked());
  module.def("diff", [](const Ref<>& a, const Ref<>& b, const Pairs& free) {
    nb::list found;
    for (const Difference& one : diff(a, b, Array<VariablePair>(free))) {
      const char* kind = one.kind == Difference::Kind::changed ? "changed"
                         : one.kind == Difference::Kind::added ? "added"
                                                               : "removed";
      found.append(nb::make_tuple(kind, to_text(one.path.str()), to_text(one.left), to_text(one.right), one.left_node,
                                  one.right_node));
    }
    return found;
  });
}

}  // namespace

void bind_algorithms(nb::module_& module) {
  bind_comparisons(module);
  nb::enum_<Walk>(module, "Walk")
      .value("proceed", Walk::proceed)
      .value("skip_children", Walk::skip_children)
      .value("stop", Walk::stop);
  module.def("walk", walk_with);
  module.def("rewrite", [](const Ref<>& term, nb::handle given) {
    const Callbacks callbacks(given);
    Ref<> result = term;
    congru::detail::rewrite(field_type<Ref<>>(), &result, callbacks.types(),
                            [&](const Node& node) { return replacement(callbacks(node)); });
    return result;
  });
  module.def(
      "substitute", [](const Ref<>& term, const Pairs& pairs) { return substitute(term, Array<Substitution>(pairs)); },
      Unlocked());
  module.def("merge_equal", merge_with, nb::arg("term"), nb::arg("join").none() = nb::none());
  module.def("children", [](const Node& node) {
    return read_any(through_boxes(node, [](const Node& parent) { return children(parent); }));
  });
  module.def("free_variables", [](const Ref<>& term) { return read_any(free_variables(term)); });
  module.def("to_string", [](const Ref<>& term) { return to_string(term); }, Unlocked());
  module.def("to_dot", [](const Ref<>& term) { return to_dot(term); }, Unlocked());
  module.def("save", [](const Ref<>& term) {
    const std::string saved = unlocked([&] { return save(term); });
    return nb::bytes(saved.data(), saved.size());
  });
  module.def("load", [](const nb::bytes& saved) { return unlocked([bytes = view_of(saved)] { return load(bytes); }); });
  module.def("parts_to_pickle", parts_to_pickle);
  module.def("unpickle", unpickle);
}

}  // namespace congru::python
