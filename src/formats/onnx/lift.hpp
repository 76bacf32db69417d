#pragma once

#include "formats/onnx/tensors.hpp"

namespace congru::formats::onnx {

/// A file's definitions as graph terms.
struct Lifted {
  struct Entry {
    Ref<graph::Term> term;
    /// The term without what makes it distinct. Entries that share it look alike.
    Ref<graph::Term> likeness;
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
};

/// Structurally equal terms are one object. Operators are interned in `context`, and attributes in `own`, which holds
/// the tensors.
Lifted lift(Context& context, Context& own, const Source& source, const Tensors& tensors, const LiftOptions& options);

/// Structurally equal terms, but with one object for each definition, which has its origin. A writer must give back
/// what the file had: twins keep their names, and stay where they were.
Lifted lift_with_origins(Context& context, Context& own, const Source& source, const Tensors& tensors,
                         const LiftOptions& options);

}  // namespace congru::formats::onnx
