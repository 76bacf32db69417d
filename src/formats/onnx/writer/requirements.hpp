// What an edited model needs in order to be a valid file, beyond its terms.
#pragma once

#include "formats/onnx/writer/graph_writer.hpp"

namespace congru::formats::onnx {

// Each list of bodies has the main graph first.

/// Gives each body the domains that it uses and does not import, at the version that another body has. It is an error
/// if none has one, unless the program did without that import when it was read.
void settle_imports(std::deque<Body>& bodies, const graph::Program& as_read);

/// It is an error if an operation does not fit its opset, calls a function that is not there or refers to a caller that
/// it cannot have, or if a function cannot hold one of its constants.
void require_valid_nodes(const std::deque<Body>& bodies);

/// That of the first ONNX release with the program's opset, and at least one with functions.
std::int64_t usual_ir_version(const graph::Program& program);

/// The oldest version that can hold them, where the model's own is `given`.
std::int64_t needed_ir_version(const std::deque<Body>& bodies, std::int64_t given);

/// Whether a file from before IR version 3, which imports nothing, has these opsets.
inline bool predates_opsets(const Opsets& opsets) { return opsets == Opsets{{default_domain, 1}}; }

}  // namespace congru::formats::onnx
