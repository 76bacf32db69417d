#pragma once

#include "inspect/diff/leniency.hpp"

namespace congru::graph {

/// A weight that only one model has.
Change lone_weight(const Weight& weight, Change::Kind kind);

void count_same(ModelDiff& diff, const Weight& weight);

/// For two files of weights of one format, whose names are their interface.
ModelDiff diff_by_name(const Model& a, const Model& b, const Leniency& leniency);

/// Whether a GGUF file is a faithful conversion of a checkpoint. Either may come first.
ModelDiff diff_conversion(const Model& a, const Model& b, const Leniency& leniency);

/// Whether an exported graph kept a checkpoint's weights. Either may come first.
ModelDiff diff_by_content(const Model& a, const Model& b, const Leniency& leniency);

}  // namespace congru::graph
