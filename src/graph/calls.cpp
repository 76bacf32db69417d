#include "graph/calls.hpp"

#include <fmt/format.h>

#include <algorithm>
#include <congru/core/text.hpp>
#include <congru/structure/equal.hpp>
#include <congru/structure/rewrite.hpp>
#include <congru/structure/walk.hpp>

#include "graph/kept_types.hpp"

namespace congru::graph {
namespace {

/// What has happened to a function that matters to its calls.
struct FunctionChange {
  bool is_gone = false;
  bool is_newly_random = false;
  bool has_other_types = false;
};
using Functions = Map<Ref<Operator>, Ref<Function>>;
using FunctionChanges = Map<String, FunctionChange>;

/// The operations without outputs, which hold the defaults of the function's attributes.
Array<Map<String, Value>> attribute_defaults(const Function& function) {
  Array<Map<String, Value>> defaults;
  for (const Ref<Term>& term : function.body->unused) {
    if (const auto* holder = term.as<Op>(); holder && holder->outputs.empty()) defaults.push_back(holder->attributes);
  }
  return defaults;
}

bool gives_same_types(const Function& now, const Function& old) {
  return still_vouches(now.body->origin.get(), old.body->origin.get()) &&
         structural_equal(attribute_defaults(now), attribute_defaults(old));
}

FunctionChanges changes_between(const Functions& before, const Functions& after) {
  Map<String, Ref<Function>> by_name;
  for (const auto& [op, function] : after) by_name.set(to_string(*op), function);
  FunctionChanges changes;
  for (const auto& [op, old] : before) {
    const String name = to_string(*op);
    const Ref<Function> now = by_name.get(name).value_or(nullptr);
    if (!now) changes.set(name, {.is_gone = true});
    if (!now || now->body == old->body) continue;
    changes.set(name,
                {.is_newly_random = is_pure(*old) && !is_pure(*now), .has_other_types = !gives_same_types(*now, *old)});
  }
  return changes;
}

Ref<Graph> with_calls_updated(const Ref<Graph>& graph, const FunctionChanges& changes) {
  return rewrite(graph, [&](const Op& op) -> Ref<Op> {
    const FunctionChange* change = op.op->version == 0 ? changes.lookup(to_string(*op.op)) : nullptr;
    if (!change) return nullptr;
    if (change->is_gone)
      throw Error(fmt::format("cannot remove the function {}, since it is still called", quote(to_string(*op.op))));
    const bool gains_identity = change->is_newly_random && !op.identity;
    const bool loses_types = change->has_other_types && op.origin && op.origin->vouches_for_types;
    if (!gains_identity && !loses_types) return nullptr;
    return modified(op, [&](Op& call) {
      if (loses_types) call.origin = without_types(*op.origin);
      if (gains_identity) call.identity = DistinctAttr::create();
      // With an origin, a distinct operation stands where it is read, and not in the outermost graph.
      if (!call.origin) call.origin = make<Origin>();
    });
  });
}

}  // namespace

bool is_pure(const Function& function) {
  return walk(function.body, [](const DistinctAttr& /*identity*/) { return Walk::stop; });
}

void follow_changed_functions(Program& program, const Program& old) {
  // A function whose calls were updated has changed in its turn. A call changes at most twice, so this ends.
  for (FunctionChanges changes = changes_between(old.functions, program.functions); !changes.empty();) {
    const Functions before = program.functions;
    program.graph = with_calls_updated(program.graph, changes);
    for (const auto& [op, function] : before) {
      if (Ref<Graph> body = with_calls_updated(function->body, changes); body != function->body)
        program.functions.set(op, make<Function>(function->opsets, std::move(body)));
    }
    changes = changes_between(before, program.functions);
  }
}

}  // namespace congru::graph
