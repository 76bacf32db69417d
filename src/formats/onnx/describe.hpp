#pragma once

#include "formats/onnx/lift.hpp"

namespace congru::formats::onnx {

/// The model, with its weights and counts, but with nothing about its files.
graph::Model describe(const Source& source, const Tensors& tensors, const Lifted& lifted);

/// Reads the tensors and the program of an indexed file.
graph::Model read_source(const Reading& reading, const Source& source);

}  // namespace congru::formats::onnx
