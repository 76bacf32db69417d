#pragma once

#include "formats/onnx/tensors.hpp"

namespace congru::formats::onnx {

/// A file's definitions as graph terms.
struct Lifted {
  struct Entry {
    Ref<graph::Term> term;
    /// The term without what makes it distinct. Entries that share it look alike.
    Ref<graph::Term> likeness;
    /// The first term that is structurally equal to this one. Without origins, that is the term itself.
    const graph::Term* first_equal = nullptr;
    Reason reason = Reason::none;
    /// No operation or output of its own scope reads the term.
    bool is_root = false;
    /// A standard operator, whose subgraphs may take any value from around them.
    bool is_standard = false;
  };

  std::vector<Entry> definitions;
  std::vector<Ref<graph::Term>> values;   ///< For each declaration.
  std::vector<Ref<graph::Graph>> graphs;  ///< For each scope.
  Ref<graph::Program> program;
};

struct LiftOptions {
  /// Reasons from this one up make a term distinct.
  Reason distinct_from = Reason::trained;
  bool structure_only = false;
  bool without_external_data = false;
  /// With origins, each definition is an object of its own, since a writer must give back what the file had: twins keep
  /// their names, and stay where they were. Without, structurally equal terms are one object.
  Origins origins = Origins::left_out;
};

/// Operators are interned in `context`, and attributes in `own`, which holds the tensors.
Lifted lift(Context& context, Context& own, const Source& source, const Tensors& tensors, const LiftOptions& options);

// These are parts of that.

/// An operation or a constant with a new identity, which `label` may name.
Ref<graph::Term> with_identity(const Ref<graph::Term>& term, Ref<Attr> label = {});
/// Without a version.
Ref<graph::Operator> plain_operator(Context& context, const OperatorName& op);
/// `graphs` has the graph of each scope.
Ref<graph::Program> make_program(Context& context, const Source& source, const std::vector<Ref<graph::Graph>>& graphs,
                                 std::string (*type_of_port)(const Port&), Ref<graph::Origin> origin);

}  // namespace congru::formats::onnx
