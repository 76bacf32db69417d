#pragma once

#include "formats/onnx/lift.hpp"

namespace congru::formats::onnx {

/// Marks the definitions that a runtime needs apart from their twins, or in their own scope. Returns whether any that
/// `lifted` has merged is among them, so that it must be lifted again.
bool hold_what_runtimes_need(Source& source, const Lifted& lifted);

}  // namespace congru::formats::onnx
