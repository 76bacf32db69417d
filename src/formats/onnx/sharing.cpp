// Sharing a name is not free. ONNX Runtime fuses `BatchNormalization(Conv(x, w))` only if nothing else reads the Conv,
// and a fused kernel rounds differently. Tying the weights of two such layers is enough to lose that, because the
// runtime's own CSE then merges the two Convs.
//
// So each definition gets two numbers. `now` agrees where the runtime would merge two anyway, and `merged` where
// anything might once all twins are tied. A class of one `merged` with several `now` is *new*, and only those can
// change what is fused. One is harmful if its members, inside a pattern of some fusion, would gain a reader or take one
// from their operand. New classes that touch stand or fall together: their nodes and their weights are all kept apart.
//
// A runtime inlines functions first. What it then merges of two calls, and what a body's neighbours are, is not
// modelled: both are in doubt.
//
// The numbers are hashes. They decide what is left alone, and never what merges.
#include "formats/onnx/sharing.hpp"

#include <algorithm>
#include <congru/attr/dense.hpp>
#include <congru/containers/groups.hpp>
#include <congru/structure/equal.hpp>

namespace congru::formats::onnx {
namespace {

constexpr std::int64_t onnx_f16 = 10;

/// The constants that ONNX Runtime ties by itself.
bool is_tied_by_runtime(const Ref<graph::Term>& term) {
  using enum DType;
  const auto* tensor = term.as<graph::Constant>() ? term.as<graph::Constant>()->value.as<DenseAttr>() : nullptr;
  return tensor && tensor->size() != 0 && tensor->size() <= 8 &&
         std::ranges::count(std::array{f16, f32, f64, i32, i64}, tensor->type.dtype) != 0;
}

std::uint64_t combined(std::uint64_t a, std::uint64_t b) { return hash_value(std::pair(a, b)); }

class Sharing {
 public:
  Sharing(Source& source, const Lifted& lifted) : source_(source), lifted_(lifted), all_(source.definitions.size()) {}

  bool run() && {
    in_order([&](Index index) { classify(index); });
    if (!source_.functions.empty()) doubt_functions();
    each_edge([&](Index producer, Index reader, Index /*position*/) { note_edge(producer, reader); });
    each_edge([&](Index producer, Index reader, Index position) { hold_own_operand(producer, reader, position); });
    Map<std::uint64_t, Index> classes;
    classes.reserve(all_.size());
    in_order([&](Index index) {
      number(index);
      const Index first = all_[index].first = classes.get_or_set(all_[index].merged, index);
      if (all_[index].now != all_[first].now) all_[first].is_new = true;
      // Many patterns match one order of operands alone.
      if (all_[index].first_operand != all_[first].first_operand) all_[index].is_in_doubt = true;
    });
    const auto is_new_operation = [](const Info& info) { return info.is_new && !info.is_constant; };
    if (source_.scopes.size() > 1 || std::ranges::any_of(all_, is_new_operation)) {
      find_patterns();
      keep_in_scope();
      hold_harmful_classes();
    }
    return has_held_a_twin();
  }

 private:
  struct Info {
    std::uint64_t now = 0;
    std::uint64_t merged = 0;
    std::uint64_t first_operand = 0;  // Its `merged`.
    Index first = none;               // Of its class.
    Index origin = none;              // Itself, or for a node that may vanish, what would take its place.
    bool is_constant = false;         // A runtime folds it.
    bool is_tiny = false;             // A runtime ties it to its twins.
    bool is_half = false;             // As far as constants and casts show, it is of f16.
    bool fuses_early = false;
    bool is_in_doubt = false;  // The numbers may miss what a runtime does with it.
    bool is_in_pattern = false;
    bool is_new = false;  // Set in the first of a class.
    bool is_held = false;
  };

  template <class F>
  void in_order(const F& f) const {
    for (const Step step : source_.order) {
      if (!step.is_scope) f(step.index);
    }
  }

  template <class F>
  void each_operand(Index reader, const F& f) const {
    const Range inputs = source_.definitions[reader].inputs;
    for (Index i = 0; i < inputs.size(); ++i) {
      if (const Index producer = source_.producer(source_.uses[inputs.first + i]); producer != none) f(producer, i);
    }
  }

  template <class F>
  void each_edge(const F& f) const {
    for (Index reader = 0; reader < all_.size(); ++reader)
      each_operand(reader, [&](Index producer, Index position) { f(producer, reader, position); });
  }

  [[nodiscard]] const RuntimeFacts& facts(Index index) const { return source_.facts_of(source_.definitions[index]); }
  [[nodiscard]] bool is_in_new_class(Index index) const {
    return all_[all_[index].first].is_new && !all_[index].is_constant;
  }

  void classify(Index index) {
    const Definition& definition = source_.definitions[index];
    const auto uses = definition.inputs.of(source_.uses);
    Info& info = all_[index];
    const Index operand = uses.empty() ? none : source_.producer(uses[0]);
    info.origin = facts(index).may_vanish && operand != none ? all_[operand].origin : index;
    if (const auto* constant = lifted_.definitions[index].likeness.as<graph::Constant>()) {
      info.is_constant = true;
      info.is_tiny = is_tied_by_runtime(lifted_.definitions[index].likeness);
      info.is_half = graph::tensor_type(constant->value).value_or(TensorType()).dtype == DType::f16;
    } else if (!uses.empty() && !facts(index).is_opaque && source_.graphs(definition).size() == 0) {
      info.is_constant = std::ranges::all_of(uses, [&](const Use& use) {
        return use.name.empty() || (source_.producer(use) != none && all_[source_.producer(use)].is_constant);
      });
      each_operand(index, [&](Index input, Index /*position*/) { info.is_half |= all_[input].is_half; });
    }
    if (source_.is(definition, "Cast")) info.is_half = source_.integer_attribute(definition, "to") == onnx_f16;
  }

  [[nodiscard]] bool is_in_function(Index index) const {
    return source_.scopes[source_.definitions[index].scope].function != none;
  }

  void doubt_functions() {
    RuntimeFacts anywhere;
    for (const RuntimeFacts& op : source_.runtime_facts) anywhere.absorb(op);
    for (Index i = 0; i < all_.size(); ++i) {
      const bool is_call = source_.callee(source_.definitions[i]) != none;
      if (all_[i].is_constant || (!is_call && !is_in_function(i))) continue;
      all_[i].is_in_doubt = true;
      all_[i].is_in_pattern = !is_call && ((facts(i).members & anywhere.anchors) != 0 || anywhere.is_opaque);
      all_[i].fuses_early = !is_call && ((facts(i).early_first & anywhere.early_second) != 0 ||
                                         (facts(i).early_second & anywhere.early_first) != 0);
    }
  }

  void note_edge(Index producer, Index reader) {
    if (source_.definitions[producer].scope != source_.definitions[reader].scope) {
      // A runtime neither ties nor removes what a subgraph reads.
      all_[producer].is_tiny = false;
      if (facts(producer).may_vanish) {
        hold_back(producer, Reason::fusion);
        all_[all_[producer].origin].fuses_early = true;
      }
    }
    const Index origin = all_[producer].origin;
    const bool only_names_an_output =
        facts(reader).holds_vanishing && lifted_.definitions[reader].reason == Reason::output;
    // Each reader of a DequantizeLinear is given its own.
    const bool is_copied = lifted_.definitions[origin].reason == Reason::quantization;
    if (facts(producer).may_vanish || (all_[producer].is_constant && source_.definitions[producer].inputs.size() != 0))
      all_[reader].is_in_doubt = true;
    if (!all_[producer].is_constant &&
        (only_names_an_output || is_copied || (facts(origin).early_first & facts(reader).early_second) != 0))
      all_[origin].fuses_early = all_[reader].fuses_early = true;
  }

  void hold_own_operand(Index producer, Index reader, Index position) {
    if (!all_[producer].is_constant) return;
    if (facts(reader).own_name.has(position) ||
        (!all_[producer].is_tiny &&
         (facts(reader).is_opaque || adds_a_bias(reader) || is_widened_twice(producer, reader))))
      keep_apart(producer, Reason::operand);
  }

  /// On a CPU, most f16 operands are widened to f32. That is done once if only one node needs it, and otherwise in each
  /// run. So of the twins that need it, only the first may take in the others. A lookup by an input does not need it.
  bool is_widened_twice(Index constant, Index reader) {
    const Definition& node = source_.definitions[reader];
    const bool looks_up_an_input = source_.is(node, "Gather") && node.inputs.size() == 2 &&
                                   source_.producer(source_.uses[node.inputs.first + 1]) == none;
    if (!all_[constant].is_half || all_[reader].is_constant || looks_up_an_input) return false;
    const Ref<graph::Term>& value = lifted_.definitions[all_[constant].origin].likeness;
    return is_tied_by_runtime(value) || first_widened_.get_or_set(value.get(), constant) != constant;
  }

  /// A runtime folds such an Add into the layer before it, and a quantiser then sees a bias.
  [[nodiscard]] bool adds_a_bias(Index node) const {
    bool follows_a_layer = false;
    if (!source_.is(source_.definitions[node], "Add")) return false;
    each_operand(node, [&](Index producer, Index /*position*/) {
      follows_a_layer |=
          source_.is(source_.definitions[producer], "MatMul") || source_.is(source_.definitions[producer], "Conv");
    });
    return follows_a_layer;
  }

  /// Calls `enter` on a constant and what it is computed from, as long as that returns true.
  template <class Enter>
  void through_constants(Index root, const Enter& enter) {
    for (std::vector<Index> pending{root}; !pending.empty();) {
      const Index index = pending.back();
      pending.pop_back();
      if (enter(index)) each_operand(index, [&](Index operand, Index /*position*/) { pending.push_back(operand); });
    }
  }

  void keep_apart(Index constant, Reason reason) {
    through_constants(constant, [&](Index index) {
      if (all_[index].is_held || (index != constant && all_[index].is_tiny)) return false;
      hold_back(index, reason);
      return true;
    });
  }

  void hold_back(Index index, Reason reason) {
    hold(source_.definitions[index].reason, reason);
    all_[index].is_held = true;
  }

  void number(Index index) {
    const Definition& definition = source_.definitions[index];
    const Lifted::Entry& entry = lifted_.definitions[index];
    Info& info = all_[index];
    const std::uint64_t alone = combined(index, 0);
    const auto* op = entry.likeness.as<graph::Op>();
    if (!op) {
      const std::uint64_t value = hash_value(entry.likeness);
      info.merged = info.is_held && !info.is_tiny ? alone : value;
      info.now = info.is_tiny && entry.reason == Reason::none ? combined(value, definition.scope) : alone;
      return;
    }
    const std::uint64_t head =
        combined(definition.subject, op->attributes.empty() ? 0 : structural_hash(op->attributes)) + op->outputs.size();
    info.now = combined(head, definition.scope) + definition.outputs.size();
    info.merged = head;
    for (const Use& use : definition.inputs.of(source_.uses)) {
      info.now = combined(info.now, number_of(use.value, &Info::now));
      if (use.value == none) continue;
      const Index value = through_vanishing(use.value);
      // A call may pass one value for several inputs, or the twin of a constant of the body.
      const Index producer = source_.declarations[value].definition;
      const bool may_be_passed = is_in_function(index) && (producer == none || all_[producer].is_tiny);
      const std::uint64_t operand = may_be_passed ? 1 : number_of(value, &Info::merged);
      if (&use == &source_.uses[definition.inputs.first]) info.first_operand = operand;
      info.merged = op->left ? info.merged + operand : combined(info.merged, operand);
    }
    const auto attributes = definition.attributes.of(source_.attributes);
    const bool is_compared = std::ranges::none_of(attributes, [](const Attribute& attribute) {
      return attribute.tensors.size() != 0 || attribute.graphs.size() != 0;
    });
    const bool is_inlined = source_.callee(definition) != none || (is_in_function(index) && !info.is_constant);
    if (entry.reason != Reason::none || info.fuses_early || !is_compared || is_inlined) info.now = alone;
    if (entry.reason == Reason::quantization || entry.reason == Reason::random) info.merged = alone;
  }

  [[nodiscard]] Index through_vanishing(Index value) const {
    const Index producer = source_.declarations[value].definition;
    if (producer == none || !facts(producer).may_vanish) return value;
    const Index origin = all_[producer].origin;
    const Definition& definition = source_.definitions[origin];
    if (!facts(origin).may_vanish) return definition.outputs.first;
    const Index input = definition.inputs.size() == 0 ? none : source_.uses[definition.inputs.first].value;
    return input == none ? value : input;
  }

  [[nodiscard]] std::uint64_t number_of(Index value, std::uint64_t Info::* number) const {
    const Index producer = value == none ? none : source_.declarations[value].definition;
    if (producer == none) return combined(value, 1);
    return combined(all_[producer].*number, value - source_.definitions[producer].outputs.first);
  }

  /// A pattern is as much as can be reached from an anchor through the members of its family.
  void find_patterns() {
    // A CPU keeps f16 values in f32 between nodes, and where it rounds them depends on who reads them.
    const bool has_halves =
        std::ranges::any_of(all_, &Info::is_half) ||
        std::ranges::any_of(lifted_.values, [](const Ref<graph::Term>& value) {
          return value.as<graph::Input>() && value.as<graph::Input>()->type.view().starts_with("f16");
        });
    Fusions present = 0;
    for (Index i = 0; i < all_.size(); ++i) {
      present |= facts(i).anchors;
      all_[i].is_in_pattern |= all_[i].fuses_early || facts(i).is_opaque || (has_halves && !all_[i].is_constant);
      all_[i].is_in_doubt |= has_halves;
    }
    for (; present != 0; present &= present - 1) {
      const Fusions family = present & -present;
      const auto is_member = [&](Index i) { return (facts(i).members & family) != 0 && !all_[i].is_constant; };
      Groups groups(all_.size());
      each_edge([&](Index producer, Index reader, Index /*position*/) {
        if (is_member(producer) && is_member(reader)) groups.join(producer, reader);
      });
      std::vector<bool> is_anchored(all_.size());
      for (Index i = 0; i < all_.size(); ++i) {
        if ((facts(i).anchors & family) != 0 && is_member(i)) is_anchored[groups.of(i)] = true;
      }
      for (Index i = 0; i < all_.size(); ++i) all_[i].is_in_pattern |= is_anchored[groups.of(i)];
    }
    each_edge([&](Index producer, Index reader, Index /*position*/) {
      if (facts(producer).is_opaque || facts(reader).is_opaque)
        all_[producer].is_in_pattern = all_[reader].is_in_pattern = true;
    });
  }

  /// Most fusions look for a layer's weights in its own graph alone. And a runtime would no longer remove a node that a
  /// subgraph has come to read, or tie such a constant to the twins that stay.
  void keep_in_scope() {
    Set<const Node*> with_twins_that_stay;
    for (Index i = 0; i < all_.size(); ++i) {
      if (all_[i].is_tiny && (all_[i].is_held || is_in_function(i)))
        with_twins_that_stay.insert(lifted_.definitions[i].likeness.get());
    }
    for (Index i = 0; i < all_.size(); ++i) {
      if (facts(i).may_vanish || with_twins_that_stay.contains(lifted_.definitions[i].likeness.get()))
        source_.definitions[i].stays_in_scope = true;
    }
    std::vector<bool> is_seen(all_.size());
    each_edge([&](Index producer, Index reader, Index /*position*/) {
      if (!all_[producer].is_constant || all_[reader].is_constant || !all_[reader].is_in_pattern) return;
      through_constants(producer, [&](Index i) {
        if (is_seen[i]) return false;
        is_seen[i] = source_.definitions[i].stays_in_scope = true;
        return true;
      });
    });
  }

  /// For each definition, a sum over its readers. It is equal for twins whose readers would merge too.
  [[nodiscard]] std::vector<std::uint64_t> reader_sums() const {
    std::vector<std::uint64_t> sums(all_.size());
    each_edge([&](Index producer, Index reader, Index position) {
      const bool may_merge = lifted_.definitions[reader].reason == Reason::none;
      sums[producer] +=
          combined(may_merge ? all_[reader].merged + source_.definitions[reader].scope : reader, position);
    });
    for (Index i = 0; i < all_.size(); ++i) {
      if (lifted_.definitions[i].reason != Reason::none) sums[i] += combined(i, 2);
    }
    return sums;
  }

  void hold_harmful_classes() {
    const std::vector<std::uint64_t> readers = reader_sums();
    Groups touching(all_.size());
    std::vector<bool> feeds_pattern(all_.size());
    std::vector<Index> harmful;
    Map<std::pair<std::uint64_t, Index>, std::uint64_t> readers_by_class;
    each_edge([&](Index producer, Index reader, Index /*position*/) {
      const Info& from = all_[producer];
      const Info& to = all_[reader];
      if (is_in_new_class(producer) && is_in_new_class(reader)) touching.join(from.first, to.first);
      if (from.is_constant && !from.is_tiny && (to.is_constant || is_in_new_class(reader)))
        touching.join(producer, to.is_constant ? reader : to.first);
      if (from.is_constant || !to.is_in_pattern) return;
      feeds_pattern[from.first] = true;
      if (from.is_in_pattern && is_in_new_class(reader) &&
          readers_by_class.get_or_set({from.now, to.first}, to.now) != to.now)
        harmful.push_back(to.first);
    });
    Map<const Node*, std::uint64_t> now_of_term;
    Set<const Node*> mixed_terms;
    Set<Index> in_doubt;
    for (Index i = 0; i < all_.size(); ++i) {
      if (is_in_new_class(i) && (all_[i].is_in_doubt || all_[i].fuses_early))
        in_doubt.insert(touching.of(all_[i].first));
    }
    for (Index i = 0; i < all_.size(); ++i) {
      if (!is_in_new_class(i)) continue;
      if (all_[i].is_in_pattern && in_doubt.contains(touching.of(all_[i].first))) harmful.push_back(i);
      if (feeds_pattern[all_[i].first] && readers[i] != readers[all_[i].first]) harmful.push_back(i);
      const Node* term = lifted_.definitions[i].term.get();
      if (now_of_term.get_or_set(term, all_[i].now) != all_[i].now) mixed_terms.insert(term);
    }

    Set<Index> fallen;
    for (const Index i : harmful) fallen.insert(touching.of(all_[i].first));
    for (Index i = 0; i < all_.size(); ++i) {
      if (all_[i].is_constant || !fallen.contains(touching.of(all_[i].first))) continue;
      if (mixed_terms.contains(lifted_.definitions[i].term.get())) hold_back(i, Reason::fusion);
      each_operand(i, [&](Index operand, Index /*position*/) {
        if (all_[operand].is_constant && !all_[operand].is_tiny) keep_apart(operand, Reason::fusion);
      });
    }
  }

  [[nodiscard]] bool has_held_a_twin() const {
    Map<const Node*, bool> held;  // Whether each held term has been met.
    for (Index i = 0; i < all_.size(); ++i) {
      if (all_[i].is_held) held.set(lifted_.definitions[i].likeness.get(), false);
    }
    return !held.empty() && std::ranges::any_of(lifted_.definitions, [&](const Lifted::Entry& entry) {
      const std::optional<bool> was_met = held.get(entry.likeness.get());
      if (was_met) held.set(entry.likeness.get(), true);
      return was_met == true;
    });
  }

  Source& source_;
  const Lifted& lifted_;
  std::vector<Info> all_;
  Map<const Node*, Index> first_widened_;
};

}  // namespace

bool hold_what_runtimes_need(Source& source, const Lifted& lifted) { return Sharing(source, lifted).run(); }

}  // namespace congru::formats::onnx
