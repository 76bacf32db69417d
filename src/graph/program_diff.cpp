#include "graph/program_diff.hpp"

#include <fmt/format.h>

#include <algorithm>
#include <congru/structure/print.hpp>

#include "graph/alignment.hpp"
#include "graph/elements.hpp"
#include "graph/interface_diff.hpp"

namespace congru::graph {
namespace {

constexpr std::size_t most_neighbours = 4;
constexpr std::size_t text_limit = 80;

std::string attribute_text(const Value& value) {
  if (const auto tensor = value.get<Ref<DenseAttr>>(); tensor && *tensor) return type_text(*tensor);
  const auto real = value.get<float>();
  return real ? congru::to_string(*real, text_limit) : to_string(value, text_limit);
}

bool hides_floats(Tolerance tolerance, const Value& a, const Value& b) {
  const auto hides = [&](double x, double y) { return tolerance.is_set() && tolerance.hides(x, y); };
  if (a.is<double>() && b.is<double>()) return hides(a.as<double>(), b.as<double>());
  return a.is<Array<float>>() && b.is<Array<float>>() &&
         std::ranges::equal(a.as<Array<float>>(), b.as<Array<float>>(), hides);
}

class ProgramDiffer {
 public:
  ProgramDiffer(const Model& a, const Model& b, const Leniency& leniency) : a_(a), b_(b), leniency_(leniency) {
    for (const Weight& weight : a.weights) first_weights_.set(weight.name, weight.value);
    if (!leniency.patterns.empty()) find_ignored();
  }

  ProgramDiff run() && {
    InterfaceDiff interface = diff_interfaces(*a_.program, *b_.program);
    result_.changes = std::move(interface.changes);
    const auto roots = flatten(interface.inputs);
    Alignment alignment(flat_);
    const auto& [first, second] = roots.front();
    const std::vector<Edge>& a = at(first).operands;
    const std::vector<Edge>& b = at(second).operands;
    for (const auto& [i, j] : interface.outputs) alignment.follow(a[i], b[j], j);
    const std::size_t a_outputs = a_.program->outputs.size();
    const std::size_t b_outputs = b_.program->outputs.size();
    for (const auto& [i, j] : interface.inputs) alignment.follow(a[a_outputs + i], b[b_outputs + j], b_outputs + j);
    for (const auto& [x, y] : std::span(roots).subspan(1)) alignment.follow({x}, {y}, 0);
    alignment.pair_unread(unread());
    alignment.pair_leftovers([&](Index vertex) { return name_of(vertex); });

    for (const auto& [x, y] : alignment.pairs) compare(x, y);
    for (const Alignment::Rewiring& rewiring : alignment.rewirings) add_rewiring(rewiring);
    number_regions(alignment);
    for (Index vertex = 0; vertex < flat_.vertices.size(); ++vertex) add_if_lone(vertex, alignment);
    finish();
    return {std::move(result_), std::move(overlooked_)};
  }

 private:
  [[nodiscard]] const Vertex& at(Index vertex) const { return flat_.vertices[vertex]; }

  /// Equal weights are one term, so a change is ignored only if every name that has undergone it is.
  void find_ignored() {
    Map<std::string, Ref<Attr>> unpaired = first_weights_;
    const auto note = [&](std::string_view name, const Ref<Attr>& before, const Ref<Attr>& after) {
      is_ignored_.set({before, after}, is_ignored_.get({before, after}).value_or(true) && leniency_.ignores(name));
    };
    for (const Weight& weight : b_.weights) {
      note(weight.name, first_weights_.get(weight.name).value_or(nullptr), weight.value);
      unpaired.erase(weight.name);
    }
    for (const auto& [name, value] : unpaired) note(name, value, nullptr);
  }

  bool overlook_if_ignored(const Ref<Attr>& before, const Ref<Attr>& after) {
    const bool is_ignored = is_ignored_.get({before, after}).value_or(false);
    if (is_ignored) overlooked_.emplace_back(before, after);
    return is_ignored;
  }

  void overlook_within_tolerance(Value before, Value after) {
    ++result_.within_tolerance;
    overlooked_.emplace_back(std::move(before), std::move(after));
  }

  /// The main graphs, and then the bodies of the functions that both have.
  std::vector<std::pair<Index, Index>> flatten(const PortPairs& inputs) {
    const auto keys = [](const Array<String>& names, char side) {
      return transform(names, [&](const String& name) { return String(side + name.str()); });
    };
    const Array<String> a_keys = keys(a_.program->input_names, 'a');
    Array<String> b_keys = keys(b_.program->input_names, 'b');
    for (const auto& [i, j] : inputs) b_keys.set(j, a_keys[i]);
    std::vector<std::pair<Index, Index>> roots{
        {flat_.add(*a_.program->graph, false, a_keys), flat_.add(*b_.program->graph, true, b_keys)}};
    for (const auto& [op, function] : a_.program->functions) {
      const Ref<Function>* other = b_.program->functions.lookup(op);
      if (!other) continue;
      roots.push_back({flat_.add(*function->body, false), flat_.add(*(*other)->body, true)});
      graph_names_.set(roots.back().second, operator_text(*op));
    }
    for (Index vertex = 0; vertex < flat_.vertices.size(); ++vertex) {
      for (const Edge edge : at(vertex).operands) {
        if (edge.vertex != none) readers_.emplace_back(edge.vertex, vertex);
        if (edge.vertex != none && as<Graph>(*at(edge.vertex).node))
          graph_names_.set(edge.vertex, fmt::format("subgraph of {}", name_of(vertex)));
      }
    }
    std::ranges::stable_sort(readers_, {}, &std::pair<Index, Index>::first);
    return roots;
  }

  [[nodiscard]] std::vector<Index> unread() const {
    std::vector<Index> vertices;
    for (const Model* model : {&a_, &b_}) {
      for (const Ref<Term>& term : model->unread) vertices.push_back(flat_.find(*term));
    }
    std::erase(vertices, none);
    return vertices;
  }

  [[nodiscard]] auto readers_of(Index vertex) const {
    return std::ranges::equal_range(readers_, vertex, {}, &std::pair<Index, Index>::first) | std::views::values;
  }

  [[nodiscard]] std::string_view name_of(Index vertex) const {
    const Node& node = *at(vertex).node;
    if (const auto* unbound = as<Unbound>(node)) return unbound->name;
    const auto* term = as<Term>(node);
    const String* name =
        term ? (at(vertex).is_second ? b_ : a_).names.lookup(ref_to(*term)) : graph_names_.lookup(vertex);
    return name ? name->view() : "(unnamed)";
  }

  [[nodiscard]] std::string edge_text(Edge edge) const {
    if (edge.vertex == none) return "nothing";
    return edge.output == 0 ? std::string(name_of(edge.vertex))
                            : fmt::format("output {} of {}", edge.output, name_of(edge.vertex));
  }

  [[nodiscard]] std::string kind_text(Index vertex) const {
    if (const auto* op = as<Op>(*at(vertex).node)) return operator_text(*op->op);
    const auto* constant = as<Constant>(*at(vertex).node);
    return constant ? type_text(constant->value) : "graph";
  }

  /// `old` is the vertex's partner in the first program, if it has one.
  Change& add(Change change, Index vertex, Index old = none) {
    change.name = name_of(vertex);
    if (change.what.empty()) change.what = kind_text(vertex);
    if (old != none && name_of(old) != change.name) change.old_name = name_of(old);
    for (const Edge edge : at(vertex).operands | std::views::take(most_neighbours)) {
      if (edge.vertex != none && as<Term>(*at(edge.vertex).node)) change.reads.emplace_back(name_of(edge.vertex));
    }
    for (const Index reader : readers_of(vertex) | std::views::take(most_neighbours)) {
      if (as<Term>(*at(reader).node)) change.read_by.emplace_back(name_of(reader));
    }
    return found_.emplace_back(vertex, std::move(change)).second;
  }

  void compare(Index first, Index second) {
    const Node& a = *at(first).node;
    const Node& b = *at(second).node;
    if (as<Constant>(a)) return compare_constants(first, second);
    if (as<Graph>(a)) {
      const std::string before = input_types(*as<Graph>(a));
      const std::string after = input_types(*as<Graph>(b));
      if (before != after)
        add({.subject = Change::Subject::node, .part = "inputs", .before = before, .after = after}, second);
      return;
    }
    const Op& x = *as<Op>(a);
    const Op& y = *as<Op>(b);
    if (x.op != y.op) {
      add({.subject = Change::Subject::node,
           .part = "operator",
           .before = kind_text(first),
           .after = kind_text(second)},
          second, first);
      return;
    }
    if (x.outputs != y.outputs) {
      add({.subject = Change::Subject::node,
           .part = "outputs",
           .before = to_string(x.outputs),
           .after = to_string(y.outputs)},
          second, first);
    }
    if (!x.attributes.same_storage(y.attributes)) compare_attributes(first, second);
  }

  void compare_constants(Index first, Index second) {
    const Ref<Attr>& before = as<Constant>(*at(first).node)->value;
    const Ref<Attr>& after = as<Constant>(*at(second).node)->value;
    if (before == after || overlook_if_ignored(before, after)) return;
    std::optional<Change> change = weight_change(before, after, leniency_.tolerance);
    if (!change) return overlook_within_tolerance(before, after);
    Change& added = add(*std::move(change), second, first);
    // Equal weights are one term with one name, and the second model may have changed any of them.
    if (first_weights_.get(added.name) == before) added.old_name.clear();
  }

  void compare_attributes(Index first, Index second) {
    const Map<String, Value> a = plain_attributes(*as<Op>(*at(first).node));
    const Map<String, Value> b = plain_attributes(*as<Op>(*at(second).node));
    for (const auto& [name, latest] : merge(a, b)) {
      const Value before = a.get(name).value_or(Value());
      const Value after = b.get(name).value_or(Value());
      if (structural_equal(before, after)) continue;
      std::optional<Change> change = Change{.before = attribute_text(before), .after = attribute_text(after)};
      if (hides_floats(leniency_.tolerance, before, after)) change.reset();
      if (!before.is_none() && !after.is_none() && before.is<Ref<DenseAttr>>() && after.is<Ref<DenseAttr>>()) {
        change = weight_change(before.as<Ref<Attr>>(), after.as<Ref<Attr>>(), leniency_.tolerance);
      }
      if (!change) {
        overlook_within_tolerance(before, after);
        continue;
      }
      change->subject = Change::Subject::attribute;
      change->what = kind_text(second);
      change->part = name;
      add(*std::move(change), second, first);
    }
  }

  void add_rewiring(const Alignment::Rewiring& rewiring) {
    Change change{
        .subject = Change::Subject::edge, .before = edge_text(rewiring.before), .after = edge_text(rewiring.after)};
    if (change.before == change.after) change.after = "another " + change.after;
    if (rewiring.second != none) {
      change.part = fmt::format("{} {}", as<Graph>(*at(rewiring.second).node) ? "output" : "input", rewiring.position);
      add(std::move(change), rewiring.second, rewiring.first);
      return;
    }
    const Program& program = *b_.program;
    const bool is_output = rewiring.position < program.outputs.size();
    change.what = is_output ? "output" : "input";
    change.part = is_output ? "source" : "default";
    change.name = is_output ? program.outputs[rewiring.position].first
                            : program.input_names[rewiring.position - program.outputs.size()];
    found_.emplace_back(none, std::move(change));
  }

  void number_regions(const Alignment& alignment) {
    regions_.resize(flat_.vertices.size());
    std::size_t count = 0;
    std::vector<Index> pending;
    const auto claim = [&](Index vertex) {
      if (vertex == none || regions_[vertex] != 0 || !alignment.is_lone(vertex) || as<Constant>(*at(vertex).node) ||
          as<Input>(*at(vertex).node))
        return false;
      regions_[vertex] = count + 1;
      pending.push_back(vertex);
      return true;
    };
    for (Index start = 0; start < regions_.size(); ++start) {
      if (!as<Op>(*at(start).node) || !claim(start)) continue;
      while (!pending.empty()) {
        const Index vertex = pending.back();
        pending.pop_back();
        for (const Edge edge : at(vertex).operands) claim(edge.vertex);
        for (const Index reader : readers_of(vertex)) {
          if (as<Op>(*at(reader).node) || !readers_of(reader).empty()) claim(reader);
        }
      }
      ++count;
    }
  }

  void add_if_lone(Index vertex, const Alignment& alignment) {
    const auto* constant = as<Constant>(*at(vertex).node);
    if (constant && at(vertex).is_second && flat_.has_twin(vertex)) {
      ++result_.same_weights;
      result_.same_bytes += byte_size(constant->value);
    }
    if (!alignment.is_lone(vertex) || (!constant && !as<Op>(*at(vertex).node))) return;
    if (constant) {
      if (at(vertex).is_second ? overlook_if_ignored({}, constant->value) : overlook_if_ignored(constant->value, {}))
        return;
      // A small constant of a new node is part of that change.
      const std::optional<TensorType> type = tensor_type(constant->value);
      const auto is_lone_operation = [&](Index reader) {
        return as<Op>(*at(reader).node) && alignment.is_lone(reader);
      };
      if (type && type->element_count() <= 16 && std::ranges::all_of(readers_of(vertex), is_lone_operation)) return;
    }
    add({.subject = constant ? Change::Subject::weight : Change::Subject::node,
         .kind = at(vertex).is_second ? Change::Kind::added : Change::Kind::removed,
         .bytes = constant ? byte_size(constant->value) : 0,
         .region = constant ? 0 : regions_[vertex]},
        vertex);
  }

  void finish() {
    std::ranges::stable_sort(found_, {}, &std::pair<Index, Change>::first);
    for (auto& [vertex, change] : found_) result_.changes.push_back(std::move(change));
  }

  const Model& a_;
  const Model& b_;
  const Leniency& leniency_;
  Map<std::pair<Ref<Attr>, Ref<Attr>>, bool> is_ignored_;
  std::vector<std::pair<Value, Value>> overlooked_;
  Flat flat_;
  Map<Index, String> graph_names_;
  Map<std::string, Ref<Attr>> first_weights_;
  std::vector<std::pair<Index, Index>> readers_;  // A vertex and one of its readers, sorted.
  std::vector<std::pair<Index, Change>> found_;
  std::vector<std::size_t> regions_;
  ModelDiff result_;
};

}  // namespace

ProgramDiff diff_programs(const Model& a, const Model& b, const Leniency& leniency) {
  return ProgramDiffer(a, b, leniency).run();
}

}  // namespace congru::graph
