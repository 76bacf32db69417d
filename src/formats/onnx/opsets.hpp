// The opsets that a model or a function imports.
#pragma once

#include <congru/containers/map.hpp>

#include "formats/onnx/wire.hpp"

namespace congru::formats::onnx {

/// The version of each domain.
///
/// The specification gives a domain that is imported twice its highest version, and ONNX Runtime its last. Where those
/// differ, its version is zero, and two more entries have them. Stored digests and saved IR hold these entries' keys,
/// so they cannot be a field of their own. Only the two functions below know them.
using Opsets = Map<String, std::int64_t>;

inline std::string_view domain_or_default(std::string_view domain) {
  return domain.empty() ? graph::default_domain : domain;
}

struct Import {
  std::string_view domain;
  std::int64_t version = 0;
};

/// An `OperatorSetIdProto`.
Import read_import(std::string_view message);

Opsets read_opsets(const Parts& imports);
/// What a file must import to be read as having those opsets.
std::vector<Import> imports_of(const Opsets& opsets);

}  // namespace congru::formats::onnx
