// What each release stored still opens, whole.
#include <fstream>

#include "released/samples.hpp"
#include "support/checks.hpp"

namespace test {
namespace {

class Released : public testing::TestWithParam<const char*> {
 protected:
  const std::filesystem::path folder = std::filesystem::path(CONGRU_RELEASED) / GetParam();
};

/// Loading makes new identities, so all get this one.
Ref<DistinctAttr> one_identity(const DistinctAttr& /*identity*/) {
  static const Ref<DistinctAttr> shared = DistinctAttr::create();
  return shared;
}

TEST_P(Released, SavedIrLoadsWithItsFingerprintAndIgnoredFields) {
  Map<std::string, Ref<>> unchecked = samples(folder);
  std::ifstream list(folder / "fingerprints.txt");
  for (std::string digest, name; list >> digest >> name; unchecked.erase(name)) {
    const Ref<> loaded = load(Bytes::map_file(folder / name));
    EXPECT_EQ(fingerprint(loaded).hex(), digest) << name;
    EXPECT_EQ(fingerprint(unchecked.at(name)).hex(), digest) << name;
    // A graph has origins only since 0.2.
    if (name == "graph.ir" && folder.filename() == "0.1") {
      EXPECT_TRUE(structural_equal(rewrite(loaded, one_identity), rewrite(unchecked.at(name), one_identity)));
    } else {
      EXPECT_EQ(to_string(loaded), to_string(unchecked.at(name)));
    }
  }
  EXPECT_TRUE(unchecked.empty());
}

TEST_P(Released, KernelTextReadsAsTheKernelThatWasSaved) {
  std::ostringstream text;
  text << std::ifstream(folder / "kernel.loops").rdbuf();
  EXPECT_EQ(to_string(loops::parse(text.str())), to_string(load(Bytes::map_file(folder / "kernel.ir"))));
}

INSTANTIATE_TEST_SUITE_P(Each, Released, testing::Values("0.1", "0.2"));

}  // namespace
}  // namespace test
