// Saves the samples into a release's folder, and lists their fingerprints: write_samples FOLDER
#include <fstream>

#include "released/samples.hpp"

int main(int argc, char** argv) {
  if (argc != 2) return 2;
  const std::filesystem::path folder = argv[1];
  std::ofstream fingerprints(folder / "fingerprints.txt");
  for (const auto& [name, sample] : test::samples(folder)) {
    std::ofstream(folder / name, std::ios::binary) << congru::save(sample);
    fingerprints << congru::fingerprint(sample) << "  " << name << '\n';
  }
  std::ofstream(folder / "kernel.loops") << to_text(*congru::loops::parse(test::every_node));
}
