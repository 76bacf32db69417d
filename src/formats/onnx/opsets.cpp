#include <algorithm>

#include "formats/onnx/source.hpp"

namespace congru::formats::onnx {

Opsets read_opsets(const Parts& imports, Edition edition) {
  Opsets opsets;
  Opsets last;
  for (const std::string_view message : imports) {
    std::int64_t version = 0;
    each_field(message, [&](const WireField& field) {
      if (field.key == opset_field::version) version = field.integer();
    });
    const String domain = domain_or_default(last_payload(message, opset_field::domain));
    const std::int64_t earlier = opsets.get_or_set(domain, version);
    if (earlier != version) opsets.set(domain, edition == Edition::first ? 0 : std::max(earlier, version));
    last.set(domain, version);
  }
  for (const auto& [domain, version] : last) {
    if (edition == Edition::first || version == opsets.at(domain)) continue;
    opsets.set(domain.str() + "#highest", std::int64_t{opsets.at(domain)});
    opsets.set(domain.str() + "#last", version);
    opsets.set(domain, 0);
  }
  return opsets;
}

}  // namespace congru::formats::onnx
