#include <congru/containers/set.hpp>
#include <congru/graph/hash.hpp>

namespace congru::graph {

// These values are part of the stored format: see docs/formats.md.
Fingerprint hash(const Model& model, HashForm form, Ties ties) {
  if (form == HashForm::weights) {
    Set<Ref<Attr>> tensors;
    for (const Model now = described(model); const Weight& weight : now.weights) tensors.insert(weight.value);
    return fingerprint(std::pair(String("weights"), tensors));
  }
  const String label = form == HashForm::full ? "model" : "structure";
  if (model.program) return fingerprint(std::pair(label, model.program), {}, TensorContents::included, ties);
  Map<String, Ref<Attr>> tensors;
  for (const Weight& weight : model.weights) tensors.set(weight.name, weight.value);
  if (!model.settings) return fingerprint(std::pair(label, tensors));
  Map<String, Bytes> settings;
  for (const auto& [key, setting] : *model.settings) settings.set(key, setting.encoded);
  return fingerprint(std::tuple(label, tensors, settings));
}

}  // namespace congru::graph
