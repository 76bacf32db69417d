// A cache of optimised kernels, keyed by fingerprint. A kernel hits even if another process stored it
// under other names.
//
//     kernel_cache FOLDER KERNEL.loops
#include <congru/loops.hpp>
#include <filesystem>
#include <fstream>
#include <iostream>

using namespace congru;

int main(int argc, char** argv) try {
  if (argc != 3) throw Error("usage: kernel_cache FOLDER KERNEL.loops");
  const Bytes text = Bytes::map_file(argv[2]);
  const Ref<loops::Kernel> kernel = loops::parse({reinterpret_cast<const char*>(text.data()), text.size()});
  const std::filesystem::path entry = std::filesystem::path(argv[1]) / fingerprint(kernel).hex();

  const bool is_hit = std::filesystem::exists(entry);
  if (!is_hit) {
    std::filesystem::create_directories(argv[1]);
    std::ofstream(entry, std::ios::binary) << save(loops::eliminate_common_subexpressions(kernel).kernel);
  }
  std::cout << (is_hit ? "hit\n" : "miss\n") << loops::to_text(*load<loops::Kernel>(Bytes::map_file(entry)));
} catch (const std::exception& error) {
  std::cerr << error.what() << '\n';
  return 2;
}
