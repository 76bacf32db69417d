#include "formats/onnx/writer/requirements.hpp"

#include <fmt/format.h>

#include <algorithm>
#include <congru/structure/walk.hpp>

#include "graph/operation.hpp"
#include "graph/opsets.hpp"

namespace congru::formats::onnx {
namespace {

template <class F>
void each_operation(const Body& body, const F& f) {
  const Dataflow& flow = body.placement.flow;
  for (Index vertex = 0; vertex < flow.size(); ++vertex) {
    if (flow[vertex].is == Is::op) f(flow[vertex].op());
  }
}

/// A function has no initializers, so its constants are standard nodes too.
Set<String> domains_used(const Body& body) {
  Set<String> domains;
  const Dataflow& flow = body.placement.flow;
  const graph::Operator* latest = nullptr;
  for (Index vertex = 0; vertex < flow.size(); ++vertex) {
    if (flow[vertex].is == Is::constant && !body.program) domains.insert(default_domain);
    if (flow[vertex].is != Is::op || flow[vertex].op().op.get() == latest || is_holder(flow[vertex].op())) continue;
    latest = flow[vertex].op().op.get();
    domains.insert(latest->dialect->name);
  }
  for (const Index graph : body.placement.graphs) {
    if (std::ranges::any_of(body.naming.outputs(graph), &Naming::Output::needs_identity))
      domains.insert(default_domain);
  }
  return domains;
}

/// By the history of `Version` in onnx.proto.
std::int64_t ir_version_with(DType type) {
  constexpr std::pair<DType, std::int64_t> first_types[] = {{DType::f32, 1}, {DType::bf16, 4},    {DType::f8e4m3fn, 9},
                                                            {DType::u4, 10}, {DType::f4e2m1, 11}, {DType::f8e8m0, 12},
                                                            {DType::u2, 13}, {DType::f6e2m3, 14}};
  std::int64_t version = 0;
  for (const DType known : graph::element_types) {
    const auto* first = std::ranges::find(first_types, known, &std::pair<DType, std::int64_t>::first);
    if (first != std::end(first_types)) version = first->second;
    if (known == type) return version;
  }
  return 0;
}

std::int64_t needed_for_constants(const Body& body, std::int64_t given) {
  std::int64_t needed = 0;
  const Dataflow& flow = body.placement.flow;
  for (Index vertex = 0; vertex < flow.size(); ++vertex) {
    if (flow[vertex].is != Is::constant) continue;
    const graph::Constant& constant = flow[vertex].constant();
    const bool is_default = body.placement.graph_of(vertex) == none;
    // Until IR version 4 an initializer is also an input.
    if (given < 4 && !is_default && !stand_in(constant) && !is_constant_node(constant, body, given))
      needed = std::max<std::int64_t>(needed, 4);
    if (constant.value.as<graph::SparseAttr>()) needed = std::max<std::int64_t>(needed, 6);
    if (const std::optional<TensorType> type = graph::tensor_type(constant.value))
      needed = std::max(needed, ir_version_with(type->dtype));
  }
  return needed;
}

bool came_from_file(const graph::Op& op) { return op.origin && op.origin->position != 0; }

/// Whether the nodes of a file used the domain without an import. ONNX Runtime allows that for its own domains.
bool did_without_import(const graph::Program& program, const String& domain) {
  if (program.opsets.contains(domain)) return false;
  return !walk(ref_to(program), [&](const graph::Op& op) {
    return came_from_file(op) && op.op->dialect->name == domain ? Walk::stop : Walk::proceed;
  });
}

/// An operation that was made by hand has not yet been held against its schema.
void require_fitting_operation(const graph::Op& op, const Opsets& opsets) {
  const bool is_as_spelled = op.origin && !op.origin->spellings.empty();
  if (op.op->version != 0 || op.identity || is_as_spelled) return;
  const String& domain = op.op->dialect->name;
  const std::int64_t opset = opsets.get(domain).value_or(0);
  if (graph::is_ever_defined(domain, op.op->name) && !graph::find_schema(domain, op.op->name, opset))
    throw Error(fmt::format("opset {} has no operator {}", opset, quote(op.op->name)));
  (void)graph::in_opsets(op, opsets);
}

/// The reader gives an identity to every operation that is neither standard nor the call of a function.
void require_function(const graph::Op& op, const Set<String>& functions) {
  if (op.op->version != 0 || op.identity || !came_from_file(op) || is_holder(op)) return;
  if (graph::is_ever_defined(op.op->dialect->name, op.op->name) || functions.contains(to_string(*op.op))) return;
  throw Error(fmt::format("it calls {}, so add that to the program's functions", quote(to_string(*op.op))));
}

void require_no_reference(const graph::Op& op) {
  for (const auto& [name, value] : op.attributes) {
    if (!graph::node_in<graph::AttributeRef>(value)) continue;
    throw Error(fmt::format("the attribute {} of a {} refers to a caller's, but it is in no function", quote(name),
                            printable(to_string(*op.op))));
  }
}

void require_constant_nodes(const Body& function) {
  const Dataflow& flow = function.placement.flow;
  for (const Index member : function.placement.members(function.placement.root)) {
    if (flow[member].is != Is::constant || stand_in(flow[member].constant())) continue;
    if (!fits_constant_node(flow[member].constant(), function))
      throw Error("until opset 9 the constants of a function can only be floats");
  }
}

}  // namespace

void settle_imports(std::deque<Body>& bodies, const graph::Program& as_read) {
  Opsets known;
  for (const Body& body : bodies) known = merge(body.opsets, known);
  for (Body& body : bodies) {
    for (const String& domain : domains_used(body)) {
      if (known.contains(domain)) {
        body.opsets.get_or_set(domain, known.at(domain));
      } else if (!as_read.origin || !did_without_import(as_read, domain)) {
        throw Error(fmt::format("it uses the domain {}, so add that to the program's opsets", quote(domain)));
      }
    }
  }
}

void require_valid_nodes(const std::deque<Body>& bodies) {
  Set<String> functions;
  for (const auto& [op, function] : bodies.front().program->functions) functions.insert(to_string(*op));
  for (const Body& body : bodies) {
    each_operation(body, [&](const graph::Op& op) {
      require_fitting_operation(op, body.opsets);
      require_function(op, functions);
      if (body.program) require_no_reference(op);
    });
    if (!body.program) require_constant_nodes(body);
  }
}

std::int64_t usual_ir_version(const graph::Program& program) {
  constexpr std::int64_t oldest = 8;
  constexpr std::int64_t first_opsets[] = {19, 21, 23, 24, 25, 28};  // Of versions 9 and on.
  const std::int64_t opset = program.opsets.get(default_domain).value_or(0);
  return oldest + (std::ranges::upper_bound(first_opsets, opset) - first_opsets);
}

std::int64_t needed_ir_version(const std::deque<Body>& bodies, std::int64_t given) {
  std::int64_t needed = predates_opsets(bodies.front().opsets) ? 0 : 3;
  const auto need = [&](std::int64_t version) { needed = std::max(needed, version); };
  for (const auto& [op, function] : bodies.front().program->functions) need(op->overload.empty() ? 8 : 10);
  for (const Body& body : bodies) {
    need(needed_for_constants(body, given));
    if (!body.program) each_operation(body, [&](const graph::Op& op) { need(is_holder(op) ? 9 : 0); });
  }
  return needed;
}

}  // namespace congru::formats::onnx
