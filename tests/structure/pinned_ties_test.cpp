#include "support/checks.hpp"
#include "support/language.hpp"

namespace test {
namespace {

/// Only its colour says which operand of a sum comes first, so each sum is a coin that the mixer tosses.
E sums_of_tokens(Random random) {
  std::vector<E> tokens(12);
  for (E& token : tokens) token = make<Token>();
  Array<E> sums;
  for (int i = 0; i < 14; ++i) {
    const E left = random.pick(tokens);
    sums.push_back(add(left, random.pick(tokens)));
  }
  return bag(sums);
}

// The value is what 0.2 gave.
TEST(Fingerprint, OrdersTiesAsTheReleasesDid) {
  Array<String> digests;
  for (std::uint64_t seed = 0; seed < 50; ++seed)
    digests.push_back(fingerprint(sums_of_tokens(Random(seed)), {}, TensorContents::included, Ties::by_use).hex());
  EXPECT_EQ(fingerprint(digests).hex(), "8a912d7edafc90ff628d0a7c40b54e09fa53d613ea6945caf7e12214ce9841c1");
}

}  // namespace
}  // namespace test
