#pragma once

#include <congru/graph/model.hpp>

#include "formats/input_file.hpp"

namespace congru::graph {

struct Provenance {
  Ref<Program> program;                   ///< As it was read. The model's weights and counts describe this one.
  std::vector<formats::InputFile> files;  ///< With the model's own last.
  Map<String, std::size_t> aliases;  ///< The names that an Identity gives to a weight, with its place in `weights`.
  std::size_t unnamed_bytes = 0;     ///< Of its data files, that no tensor names.
  std::uint64_t value_info_hash = 0;
  /// Tensors that equal one of the model that it was read as `similar` to, with that one.
  Map<Ref<Attr>, Ref<Attr>> known_twins;
};

/// An empty one for a model that was made in memory.
const Provenance& provenance_of(const Model& model);

/// Gives the model a copy of its own, which may be changed until the next call.
Provenance& edit_provenance(Model& model);

/// Tells a finished model which files it was read from, and checks that they have not changed.
void record_files(Model& model, std::vector<formats::InputFile> files);

}  // namespace congru::graph
