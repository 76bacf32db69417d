#include "support/checks.hpp"
#include "support/language.hpp"

namespace test {

TEST(ConstantHash, IsReallyInForce) {
  EXPECT_EQ(structural_hash(num(1)), structural_hash(sub(var("x"), num(2))));
  EXPECT_EQ(hash_value("a"), hash_value("b"));
}

}  // namespace test
