#include "formats/onnx/opsets.hpp"

#include <algorithm>
#include <congru/containers/set.hpp>

namespace congru::formats::onnx {
namespace {

String highest_key(const String& domain) { return domain.str() + "#highest"; }
String last_key(const String& domain) { return domain.str() + "#last"; }

}  // namespace

Import read_import(std::string_view message) {
  Import found{domain_or_default(last_payload(message, opset_field::domain))};
  each_field(message, [&](const WireField& field) {
    if (field.key == opset_field::version) found.version = field.integer();
  });
  return found;
}

Opsets read_opsets(const Parts& imports) {
  Opsets opsets;
  Opsets last;
  for (const std::string_view message : imports) {
    const auto [domain, version] = read_import(message);
    opsets.set(domain, std::max(opsets.get(domain).value_or(version), version));
    last.set(domain, version);
  }
  for (const auto& [domain, version] : last) {
    const std::int64_t highest = opsets.at(domain);
    if (version == highest) continue;
    opsets.set(highest_key(domain), highest);
    opsets.set(last_key(domain), version);
    opsets.set(domain, 0);
  }
  return opsets;
}

std::vector<Import> imports_of(const Opsets& opsets) {
  const auto is_in_conflict = [&](const String& domain) {
    return opsets.contains(highest_key(domain)) && opsets.contains(last_key(domain));
  };
  Set<String> other_keys;
  for (const auto& [domain, version] : opsets) {
    if (is_in_conflict(domain)) other_keys = merge(other_keys, Set<String>{highest_key(domain), last_key(domain)});
  }
  std::vector<Import> imports;
  for (const auto& [domain, version] : opsets) {
    if (version == 0 && is_in_conflict(domain)) {
      imports.push_back({domain, opsets.at(highest_key(domain))});
      imports.push_back({domain, opsets.at(last_key(domain))});
    } else if (!other_keys.contains(domain)) {
      imports.push_back({domain, version});
    }
  }
  return imports;
}

}  // namespace congru::formats::onnx
