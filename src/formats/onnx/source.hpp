// An index of an ONNX file: what it defines, where each name stands, and what each name means.
// Every view points into the mapped file, so the writer can edit the bytes and leave the rest untouched.
#pragma once

#include <congru/formats/dedup.hpp>
#include <span>

#include "formats/format_table.hpp"
#include "formats/input_file.hpp"
#include "formats/onnx/opsets.hpp"
#include "formats/onnx/runtime_table.hpp"
#include "formats/onnx/wire.hpp"
#include "graph/dataflow.hpp"

namespace congru::formats::onnx {

using graph::Index;
using graph::none;
inline constexpr std::size_t protobuf_size_limit = (std::size_t{1} << 31U) - 1;
inline constexpr Index nesting_limit = 100;
using graph::default_domain;

/// Consecutive entries of one of the Source's tables.
struct Range {
  Index first = 0;
  Index last = 0;

  [[nodiscard]] Index size() const { return last - first; }
  template <class Table>
  [[nodiscard]] auto of(Table& table) const {
    return std::span(table).subspan(first, size());
  }
};

/// Raises a reason to the stronger of the two.
inline void hold(Reason& reason, Reason other) { reason = std::max(reason, other); }

/// A graph input, an initializer, or an output of a node. An omitted output has an empty name.
struct Declaration {
  FileText name;
  Index definition = none;  ///< None for an input.
  Reason reason = Reason::none;
  bool is_read = false;
  bool hides = false;  ///< An earlier or an outer declaration has its name.
};

/// A place where a value is named.
struct Use {
  FileText name;
  Index value = none;  ///< None if the name is empty or undefined.
};

/// A `TensorProto`.
struct TensorSite {
  FileText message;
  FileText name;
  Index definition = none;
};

/// A `SparseTensorProto`.
struct SparseSite {
  Array<std::int64_t> shape;
  Index values = none;
  Index indices = none;
};

struct Attribute {
  std::string_view name;
  FileText message;
  AttributeType type = AttributeType::undefined;
  bool is_raw = false;             ///< `message` is no attribute, but other bytes that count for the definition.
  bool names_values = false;       ///< Its strings are names, which follow its node's inputs as more of them.
  bool has_reference = false;      ///< It names an attribute of the calling node.
  bool ignores_reference = false;  ///< It has one outside any function, so a runtime takes its own value.
  Index file = none;               ///< The context file that it names.
  Range tensors;
  Range sparse_tensors;
  Range graphs;
};

struct OperatorName {
  std::string_view domain;
  std::string_view name;
  std::string_view overload;

  friend bool operator==(const OperatorName&, const OperatorName&) = default;
  friend std::uint64_t congru_hash(const OperatorName& op) {
    return hash_value(op.name) + op.domain.size() + (op.overload.empty() ? 0 : hash_value(op.overload));
  }
};

struct Definition {
  enum class Kind : std::uint8_t {
    node,
    initializer,
    sparse_initializer,
    holder,  ///< Stands for training information, or for a function's attributes, as if that were a node.
  };

  FileText message;
  Kind kind = Kind::node;
  Reason reason = Reason::none;
  bool stays_in_scope = false;  ///< It must not merge into an outer graph.
  Index scope = none;
  Index subject = none;  ///< Its operator, tensor or sparse tensor.
  Range inputs;
  Range outputs;
  Range attributes;
};

struct Port {
  Index index;  ///< A declaration for an input, and a use for an output.
  FileText value_info;
  Index initializer = none;  ///< The definition of an input's default.
};

/// A name that is not an operand: in a `value_info`, a quantisation annotation or a sharding spec.
struct Mention {
  /// A parameter is stale if the value that it annotates does not exist. It is then no read, and the writer drops it.
  enum class Kind : std::uint8_t { value_info, annotated, parameter, stale_parameter, sharding };

  Kind kind;
  Use use;
  FileText message;   ///< Of a `value_info`.
  Index node = none;  ///< Of a sharding spec.
};

/// A graph or a function.
struct Scope {
  std::vector<FileText> messages;
  Index owner = none;     ///< The definition whose attribute it is.
  Index function = none;  ///< The function that it is, or lies in.
  Index depth = 0;
  Range definitions;  ///< Initializers first.
  std::vector<Port> inputs;
  std::vector<Port> outputs;
  std::vector<Mention> mentions;
  std::string unknown_fields;
  bool is_foreign = false;  ///< An unknown operator holds it, and may know its inputs and outputs by name.
};

struct FunctionSite {
  Index op = none;
  Index scope = none;
  Opsets opsets;
};

/// A definition, or the end of a scope.
struct Step {
  bool is_scope;
  Index index;
};

struct Source {
  static constexpr Index main_scope = 0;

  /// Indexes a model, by all the stages below. An error names the file.
  explicit Source(const InputFile& given);
  /// The same, by those that `stages` runs.
  Source(const InputFile& given, FunctionRef<void(Source&)> stages);

  [[nodiscard]] Index parent(Index scope) const {
    return scopes[scope].owner == none ? none : definitions[scopes[scope].owner].scope;
  }
  /// The subgraphs of a definition.
  [[nodiscard]] Range graphs(const Definition& definition) const {
    const auto list = definition.attributes.of(attributes);
    return list.empty() ? Range{} : Range{list.front().graphs.first, list.back().graphs.last};
  }
  /// The definition whose output a use means, or none.
  [[nodiscard]] Index producer(const Use& use) const {
    return use.value == none ? none : declarations[use.value].definition;
  }
  /// The function that a definition calls, or none.
  [[nodiscard]] Index callee(const Definition& definition) const {
    return definition.kind == Definition::Kind::node ? function_of[definition.subject] : none;
  }
  [[nodiscard]] const RuntimeFacts& facts_of(const Definition& definition) const {
    return definition.kind == Definition::Kind::node ? runtime_facts[definition.subject] : no_runtime_facts;
  }
  /// Whether it is a node of that standard operator.
  [[nodiscard]] bool is(const Definition& definition, std::string_view op) const {
    return definition.kind == Definition::Kind::node && operators[definition.subject].name == op &&
           operators[definition.subject].domain == default_domain;
  }
  /// Whether it is an initializer or a Constant node.
  [[nodiscard]] bool is_constant(const Definition& definition) const {
    return definition.kind == Definition::Kind::initializer ||
           definition.kind == Definition::Kind::sparse_initializer || is(definition, "Constant");
  }
  /// An attribute that holds an integer. It is -1 if a function's caller gives it.
  [[nodiscard]] std::optional<std::int64_t> integer_attribute(const Definition& node, std::string_view name) const;
  /// The name of its first output.
  [[nodiscard]] std::string_view name_of(const Definition& definition) const;
  /// The operator, with its domain unless that is the default.
  [[nodiscard]] std::string operator_text(Index op) const;

  InputFile stored;
  InputFile file;  ///< The same, unless a tensor is given in several parts: then a copy that has them joined.
  Opsets opsets;
  std::vector<Scope> scopes;  ///< A scope comes after its parent.
  std::vector<Definition> definitions;
  std::vector<Declaration> declarations;
  std::vector<Use> uses;
  std::vector<Attribute> attributes;
  std::vector<TensorSite> tensors;
  std::vector<SparseSite> sparse_tensors;
  std::vector<OperatorName> operators;
  std::vector<FunctionSite> functions;
  std::vector<std::string_view> context_files;  ///< Where EPContext nodes name their compiled graphs.

  std::vector<Index> function_of;           ///< For each operator, the last function of that name, or none.
  std::vector<RuntimeFacts> runtime_facts;  ///< For each operator. A function has those of its body.
  /// Every definition after all that it reads, calls and contains, and every scope after its definitions.
  std::vector<Step> order;
  /// The definitions between which a runtime may choose otherwise than the specification, with what links them.
  Map<Index, std::string> contested;
};

/// The attributes of an operator whose strings name values. The reader lists those after its inputs, in this order.
inline std::span<const std::string_view> naming_attributes(std::string_view domain, std::string_view op) {
  static constexpr std::string_view of_gradient[] = {"xs", "zs", "y"};
  return op == "Gradient" && domain.ends_with(".training") ? of_gradient : std::span<const std::string_view>();
}

/// Runs `work` on a file's protobuf, and turns any failure into an error that names the file.
void reading_protobuf(const InputFile& file, FunctionRef<void()> work);

// The stages of reading a Source, in order.

/// Fills the tables from `file`. Returns the tensors that are given in parts, which need joining first.
std::vector<Parts> index_model(Source& source);

/// The same, but where a tensor is given in parts, `file` becomes a copy that has them joined.
void index_joined_model(Source& source);

/// Finds the declaration that each use means, and marks the values that a name makes unsafe to merge.
void resolve_names(Source& source);

/// Where several constants of one graph have one name, gives every reader the one that ONNX Runtime takes.
void settle_repeated_constants(Source& source);

/// Finds the constants of a branch that ONNX Runtime may overwrite with the outer value that they shadow.
void find_contested_names(Source& source);

void mark_references_outside_functions(Source& source);

/// A sorted file keeps its order. A cycle, or a function that calls itself, is an error.
void order_by_dependency(Source& source);

/// Gives each operator its facts. A function's are those of all that it holds.
void learn_runtime_facts(Source& source);

void mark_foreign_subgraphs(Source& source);

/// Marks the values that a runtime writes into, and the nodes that do it.
void hold_written_values(Source& source);

}  // namespace congru::formats::onnx
