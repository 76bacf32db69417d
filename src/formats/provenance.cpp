#include "formats/provenance.hpp"

namespace congru::graph {

const Provenance& provenance_of(const Model& model) {
  static const Provenance empty;
  return model.provenance ? *model.provenance : empty;
}

Provenance& edit_provenance(Model& model) {
  const auto own = std::make_shared<Provenance>(provenance_of(model));
  model.provenance = own;
  return *own;
}

void record_files(Model& model, std::vector<formats::InputFile> files) {
  for (const formats::InputFile& file : files) model.file_bytes += static_cast<std::size_t>(file.status().st_size);
  edit_provenance(model).files = std::move(files);
  model.require_unchanged();
}

void Model::require_unchanged() const {
  for (const formats::InputFile& file : provenance_of(*this).files) file.require_unchanged();
}

}  // namespace congru::graph
