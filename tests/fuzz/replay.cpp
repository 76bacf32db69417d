// Stands in for libFuzzer: runs a target once on each file that is named.
#include <fstream>
#include <sstream>

#include "fuzz/target.hpp"

int main(int argc, char** argv) {
  for (int i = 1; i < argc; ++i) {
    std::ostringstream content;
    content << std::ifstream(argv[i], std::ios::binary).rdbuf();
    LLVMFuzzerTestOneInput(reinterpret_cast<const std::uint8_t*>(content.view().data()), content.view().size());
  }
  return argc > 1 ? 0 : 1;
}
