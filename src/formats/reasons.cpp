#include <congru/formats/dedup.hpp>

namespace congru::formats {
namespace {

struct Wording {
  std::string_view identifier;
  std::string_view phrase;
};

Wording wording(Reason reason) {
  switch (reason) {
    case Reason::none:
      break;
    case Reason::other_scope:
      return {"other_scope", "the twin is in another graph, out of reach"};
    case Reason::external_twin:
      return {"external_twin", "inline, and the twin is external"};
    case Reason::longer_name:
      return {"longer_name", "the twin's longer name would grow the file"};
    case Reason::output:
      return {"output", "a graph's output"};
    case Reason::shadowed:
      return {"shadowed", "an inner and an outer graph both declare the name"};
    case Reason::overridable:
      return {"overridable", "also an input, so a caller can override it"};
    case Reason::sparse:
      return {"sparse", "a sparse initializer"};
    case Reason::annotated:
      return {"annotated", "has its own quantisation or sharding annotation"};
    case Reason::quantization:
      return {"quantization", "runtimes want a QuantizeLinear or DequantizeLinear for each consumer"};
    case Reason::operand:
      return {"operand", "runtimes and quantisers want each layer to have its own"};
    case Reason::fusion:
      return {"fusion", "merging could change what a runtime fuses"};
    case Reason::ambiguous:
      return {"ambiguous", "involves a name that is empty or declared twice"};
    case Reason::kept:
      return {"kept", "protected by --keep"};
    case Reason::trained:
      return {"trained", "training changes it, or differentiates by it"};
    case Reason::not_understood:
      return {"not_understood", "has an operator, opset, type or field that congru does not know"};
    case Reason::random:
      return {"random", "may draw random numbers"};
  }
  return {"none", ""};
}

}  // namespace

std::string_view to_string(Reason reason) { return wording(reason).identifier; }

std::string_view explain(Reason reason) { return wording(reason).phrase; }

}  // namespace congru::formats
