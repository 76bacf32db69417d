// Text that parses also prints, before and after CSE, and parses again to the same.
#include <congru/loops.hpp>

#include "fuzz/target.hpp"

int LLVMFuzzerTestOneInput(const std::uint8_t* data, std::size_t size) {
  using namespace congru;
  Ref<loops::Kernel> kernel;
  try {
    kernel = loops::parse(fuzz::as_text(data, size));
  } catch (const Error&) {
    return 0;
  }
  for (const Ref<loops::Kernel>& program : {kernel, loops::eliminate_common_subexpressions(kernel).kernel}) {
    const Ref<loops::Kernel> again = loops::parse(loops::to_text(*program));
    fuzz::require(structural_equal(again, program) && fingerprint(again) == fingerprint(program));
    fuzz::require(diff(again, kernel).empty() == (program == kernel));
  }
  return 0;
}
