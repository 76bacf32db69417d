// A term has no place, but a node of a file stands in one graph, and runs whenever that does. This file finds the
// places.
//
// Terms are taken from the outputs down, so all the readers of one have their places when its turn comes. Each reader
// looks outward from its own graph, as far as the innermost one whose inputs the term depends on, and proposes a home:
// the graph that lists the term among its effects, or else the one that it came from, or else the reader's own. Every
// reader then takes the outermost proposal that it can see, and the term is written once in each home that is taken.
//
// So an operation that two branches read is copied into both, and never runs when neither does. Proposals are joined
// only where that is harmless or needed: for a constant, for the two branches of one If, and for a random draw. It is
// an error if joining the homes of a draw would take one of its operands out of a condition.
#include "formats/onnx/writer/homes.hpp"

#include <fmt/format.h>

#include <algorithm>
#include <congru/containers/set.hpp>
#include <set>

#include "formats/weights.hpp"

namespace congru::formats::onnx {
namespace {

constexpr std::size_t most_copies = std::size_t{1} << 22U;

[[noreturn]] void fail_outside(std::string_view name) {
  throw Error(fmt::format("the input {} is read outside the graph that has it", quote(name)));
}

[[noreturn]] void fail_unguarded(const graph::Op& op) {
  throw Error(fmt::format(
      "several subgraphs read one random or unknown operation, which must then stand outside them, where its operand "
      "{} "
      "would run without their conditions; give each its own, or list it among the effects of the graph around them",
      printable(to_string(*op.op))));
}

/// Says whether a term depends on the inputs of a graph.
class Dependence {
 public:
  Dependence(const Dataflow& terms, Index root) : keys_(terms.size(), none), needed_(terms.size()) {
    find_keys(terms);
    for (Index term = 0; term < terms.size(); ++term) {
      if (terms[term].is == Is::input && keys_[term] != root) needed_[term].insert(keys_[term]);
      each_needed(terms, term, [&](Index read) {
        if (!needed_[read].empty()) needed_[term] = merge(std::move(needed_[term]), needed_[read]);
      });
      if (terms[term].is != Is::graph) continue;
      for (const Edge input : terms.inputs(term)) needed_[term].erase(keys_[input.vertex]);
    }
  }

  [[nodiscard]] bool on(Index term, Index graph) const {
    return std::ranges::any_of(needed_[term],
                               [&](Index key) { return key == graph || shared_.contains(std::pair(graph, key)); });
  }

 private:
  /// The inputs that only one graph has share that graph as their key, which keeps the sets small. An input that
  /// several have, as the copies of a body do, is its own key.
  void find_keys(const Dataflow& terms) {
    const auto each_input = [&](const auto& f) {
      for (Index graph = 0; graph < terms.size(); ++graph) {
        for (const Edge input : terms[graph].is == Is::graph ? terms.inputs(graph) : std::span<const Edge>())
          f(graph, input.vertex);
      }
    };
    each_input([&](Index graph, Index input) { keys_[input] = keys_[input] == none ? graph : input; });
    each_input([&](Index graph, Index input) {
      if (keys_[input] == input) shared_.insert({graph, input});
    });
    for (Index term = 0; term < terms.size(); ++term) {
      if (terms[term].is == Is::input && keys_[term] == none) fail_outside(terms.name_of({term}));
    }
  }

  std::vector<Index> keys_;              // For each input.
  std::vector<Set<Index>> needed_;       // For each term, the keys of its free inputs, but for the root's.
  Set<std::pair<Index, Index>> shared_;  // A graph, and an input that it shares with another.
};

class HomeFinder {
 public:
  explicit HomeFinder(const graph::Graph& root)
      : root_term_(terms_.add(root)), dependence_(terms_, root_term_), first_read_(terms_.size(), none) {
    for (Index graph = 0; graph < terms_.size(); ++graph) {
      if (terms_[graph].is != Is::graph) continue;
      for (const Ref<graph::Term>& effect : terms_[graph].graph().effects)
        effects_.insert({graph, terms_.find(*effect)});
    }
    copies_.reserve(terms_.size());
  }

  Homes find() && {
    add_copy(root_term_, none);
    for (Index term = root_term_; term-- > 0;) place(term);
    return reversed();
  }

 private:
  static constexpr Index root = 0;  // A scope is the copy of a graph, and the root's is the first.

  /// A term at one of its places.
  struct Copy {
    Index term;
    Index scope;
    Index first_read;
    Index depth;  ///< Of a graph.
  };
  /// An edge of a copy. Those that lead to one term form a list, until that is placed.
  struct Read {
    Index reader;
    Index scope;  ///< None for an input's default.
    Index next;
    Edge value;
  };

  [[nodiscard]] Index parent(Index scope) const { return copies_[scope].scope; }
  [[nodiscard]] Index depth(Index scope) const { return scope == none ? 0 : copies_[scope].depth; }

  Index add_copy(Index term, Index scope) {
    const auto copy = static_cast<Index>(copies_.size());
    const bool is_graph = terms_[term].is == Is::graph;
    if (copy > terms_.size() + most_copies) {
      throw Error(
          fmt::format("what its branches share would take over {} copies; list it among the effects of a graph "
                      "around them, which then always runs it",
                      most_copies));
    }
    copies_.push_back({term, scope, static_cast<Index>(reads_.size()), scope == none ? 0 : depth(scope) + 1});
    if (is_graph && depth(copy) > nesting_limit)
      throw Error(fmt::format("subgraphs nest more than {} deep", nesting_limit));
    const std::size_t inputs = is_graph ? terms_.inputs(term).size() : 0;
    const std::span<const Edge> edges = terms_.edges(term);
    for (std::size_t i = 0; i < edges.size(); ++i) {
      const bool is_default = i >= inputs && i < 2 * inputs;
      Read read{copy, is_default ? none : is_graph ? copy : scope, none, {none, edges[i].output}};
      if (edges[i].vertex != none)
        read.next = std::exchange(first_read_[edges[i].vertex], static_cast<Index>(reads_.size()));
      reads_.push_back(read);
    }
    return copy;
  }

  /// The outermost scope in which the term means what it does in this one.
  [[nodiscard]] Index limit(Index term, Index scope) const {
    while (scope != root && !dependence_.on(term, copies_[scope].term)) scope = parent(scope);
    return scope;
  }

  [[nodiscard]] bool lists(Index scope, Index term) const { return effects_.contains({copies_[scope].term, term}); }

  [[nodiscard]] bool held(Index scope, Index term) const {
    const graph::Origin* origin = origin_of(*terms_[term].node);
    const graph::Origin* place = terms_[copies_[scope].term].graph().origin.get();
    const std::uint32_t number = place ? place->graph : scope == root ? graph::Origin::main_graph : 0;
    return origin && number != 0 && origin->graph == number;
  }

  [[nodiscard]] Index proposal(Index term, Index reader) const {
    const Index last = limit(term, reader);
    if (terms_[term].is == Is::input || terms_[term].is == Is::unbound) return last;
    Index holder = none;
    for (Index scope = reader;; scope = parent(scope)) {
      if (lists(scope, term)) return scope;
      if (holder == none && held(scope, term)) holder = scope;
      if (scope == last) break;
    }
    // With no origin, a random draw that no subgraph lists is made only once.
    const bool is_drawn_once = terms_[term].is == Is::op && terms_[term].op().identity && !terms_[term].op().origin;
    return holder != none ? holder : is_drawn_once ? last : reader;
  }

  /// The innermost scope that is or encloses both.
  [[nodiscard]] Index around(Index a, Index b) const {
    while (a != b) {
      Index& deeper = depth(a) > depth(b) ? a : b;
      deeper = parent(deeper);
    }
    return a;
  }

  /// A graph that lists a random draw makes its own in each run, so only then may there be several.
  [[nodiscard]] bool stays_one(Index term, const Set<Index>& homes) const {
    if (terms_[term].is == Is::constant && stand_in(terms_[term].constant())) return false;
    if (terms_[term].is == Is::op && !terms_[term].op().identity) return false;
    return !std::ranges::all_of(homes, [&](Index scope) { return lists(scope, term); });
  }

  void join_all(Index term, Set<Index>& homes) const {
    Map<Index, Index> by_limit;
    for (const Index home : homes) {
      const Index last = limit(term, home);
      by_limit.set(last, around(home, by_limit.get(last).value_or(home)));
    }
    for (const auto& [last, home] : by_limit) homes.insert(home);
  }

  /// The other branch of the If that this is a branch of, or none.
  [[nodiscard]] Index other_branch(Index scope) const {
    const Index* owner = owners_.lookup(scope);
    if (!owner || !terms_[copies_[*owner].term].op().is("If")) return none;
    const Dataflow::Vertex& branching = terms_[copies_[*owner].term];
    if (branching.edges != branching.operands + 2) return none;
    const Read* branches = &reads_[copies_[*owner].first_read + branching.operands];
    return branches[branches[0].value.vertex == scope ? 1 : 0].value.vertex;
  }

  /// What both branches need always runs, so it may as well stand before them, unless it came from one of them.
  void join_branches(Index term, Set<Index>& homes) const {
    const auto keeps = [&](Index scope) {
      return held(scope, term) || lists(scope, term) || limit(term, scope) == scope;
    };
    std::set<std::pair<Index, Index>, std::greater<>> pending;
    for (const Index home : homes) pending.emplace(depth(home), home);
    while (!pending.empty()) {
      const Index scope = pending.extract(pending.begin()).value().second;
      const Index other = other_branch(scope);
      if (other == none || !homes.contains(other) || keeps(scope) || keeps(other)) continue;
      if (homes.insert(parent(scope))) pending.emplace(depth(parent(scope)), parent(scope));
    }
  }

  [[nodiscard]] Index outermost(const Set<Index>& homes, Index term, Index reader) const {
    const Index last = limit(term, reader);
    Index found = none;
    for (Index scope = reader;; scope = parent(scope)) {
      if (homes.contains(scope)) found = scope;
      if (scope == last) return found;
    }
  }

  template <class F>
  void each_read(Index term, const F& f) {
    for (Index read = first_read_[term]; read != none; read = reads_[read].next) f(read);
  }

  void place(Index term) {
    if (terms_[term].is == Is::graph) return each_read(term, [&](Index read) { place_graph(term, read); });
    bool is_in_root = true;
    each_read(term, [&](Index read) {
      is_in_root &= reads_[read].scope == root && !moved_draws_.contains(reads_[read].reader);
    });
    if (!is_in_root) return place_among_subgraphs(term);
    const Index copy = add_value(term, root);
    each_read(term, [&](Index read) { reads_[read].value.vertex = copy; });
  }

  void place_graph(Index term, Index read) {
    const Index copy = add_copy(term, reads_[read].scope);
    reads_[read].value.vertex = copy;
    owners_.set(copy, reads_[read].reader);
  }

  Index add_value(Index term, Index scope) {
    if (terms_[term].is == Is::input && scope == root && !root_inputs_.contains(term))
      fail_outside(terms_.name_of({term}));
    return add_copy(term, scope);
  }

  /// ONNX's shape inference does not see the constants of an outer graph. So one that decides a shape gets a copy
  /// beside its reader, unless that reader's file did without.
  [[nodiscard]] bool needs_local_copy(Index term, Index read) const {
    const Copy& reader = copies_[reads_[read].reader];
    if (terms_[term].is != Is::constant || terms_[reader.term].is != Is::op || reader.scope == root) return false;
    const graph::Constant& constant = terms_[term].constant();
    const std::optional<TensorType> type = graph::tensor_type(constant.value);
    if (constant.identity || !type || type->element_count() > most_structural_elements) return false;
    const graph::Op& op = terms_[reader.term].op();
    const Index position = read - reader.first_read;
    if (op.origin && Positions{op.origin->outer_shapes}.has(position)) return false;
    return runtime_facts(op.op->dialect->name, op.op->name).shape.has(position);
  }

  /// The homes that the readers propose. A draw that was moved out of its readers' graphs proposes none for an
  /// operation that would not run there anyway.
  Set<Index> proposals(Index term) {
    Set<Index> readers;
    Set<Index> moved_draws;
    each_read(term, [&](Index read) {
      const bool is_moved = terms_[term].is == Is::op && moved_draws_.contains(reads_[read].reader);
      if (reads_[read].scope != none && !needs_local_copy(term, read))
        (is_moved ? moved_draws : readers).insert(reads_[read].scope);
    });
    Set<Index> homes;
    for (const Index reader : readers) homes.insert(proposal(term, reader));
    for (const Index draw : moved_draws) {
      const Index home = proposal(term, draw);
      if (lists(home, term) || held(home, term)) homes.insert(home);
    }
    if (homes.size() > 1 && terms_[term].is == Is::op) join_branches(term, homes);
    for (const Index draw : moved_draws) {
      if (outermost(homes, term, draw) == none) fail_unguarded(terms_[term].op());
    }
    return homes;
  }

  void place_among_subgraphs(Index term) {
    const Set<Index> proposed = proposals(term);
    Set<Index> homes = proposed;
    if (homes.size() > 1 && stays_one(term, homes)) join_all(term, homes);
    Map<Index, Index> home_by_reader{{none, none}};
    each_read(term, [&](Index read) {
      if (needs_local_copy(term, read)) home_by_reader.set(reads_[read].scope, reads_[read].scope);
    });
    Map<Index, Index> by_home;
    each_read(term, [&](Index read) {
      const Index reader = reads_[read].scope;
      if (!home_by_reader.contains(reader)) home_by_reader.set(reader, outermost(homes, term, reader));
      const Index home = home_by_reader.at(reader);
      if (!by_home.contains(home)) by_home.set(home, add_value(term, home));
      reads_[read].value.vertex = by_home.at(home);
      if (terms_[term].is == Is::op && !proposed.contains(home)) moved_draws_.insert(by_home.at(home));
    });
  }

  /// In a Dataflow, a vertex comes after what it reads.
  [[nodiscard]] Homes reversed() const {
    const auto last = static_cast<Index>(copies_.size() - 1);
    const auto vertex_of = [&](Index copy) { return copy == none ? none : last - copy; };
    std::vector<Dataflow::Vertex> vertices;
    std::vector<Index> graphs_around;
    vertices.reserve(copies_.size());
    graphs_around.reserve(copies_.size());
    for (auto copy = copies_.rbegin(); copy != copies_.rend(); ++copy) {
      vertices.push_back(terms_[copy->term]);
      vertices.back().first_edge = copy->first_read;
      graphs_around.push_back(vertex_of(copy->scope));
    }
    std::vector<Edge> edges;
    edges.reserve(reads_.size());
    for (const Read& read : reads_) edges.push_back({vertex_of(read.value.vertex), read.value.output});
    return {Dataflow(std::move(vertices), std::move(edges)), last, std::move(graphs_around)};
  }

  [[nodiscard]] Set<Index> inputs_of(Index graph) const {
    Set<Index> inputs;
    for (const Edge input : terms_.inputs(graph)) inputs.insert(input.vertex);
    return inputs;
  }

  Dataflow terms_;
  Index root_term_;
  Dependence dependence_;
  Set<Index> root_inputs_ = inputs_of(root_term_);
  Set<std::pair<Index, Index>> effects_;  // A graph, and a term that it lists.
  std::vector<Index> first_read_;         // For each term.
  std::vector<Copy> copies_;
  std::vector<Read> reads_;
  Set<Index> moved_draws_;    // The copies that stand outside all the homes that were proposed for them.
  Map<Index, Index> owners_;  // From a scope to the copy of the operation that holds it.
};

}  // namespace

Homes find_homes(const graph::Graph& root) { return HomeFinder(root).find(); }

const graph::OpaqueAttr* stand_in(const graph::Constant& constant) {
  const auto* opaque = constant.value.as<graph::OpaqueAttr>();
  return opaque && (opaque->description == "fields" || opaque->description == "names") ? opaque : nullptr;
}

}  // namespace congru::formats::onnx
