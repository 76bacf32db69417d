#include <congru/reflect/detail/memo.hpp>
#include <map>

#include "support/checks.hpp"

namespace test {
namespace {

TEST(Property, AMemoAgreesWithAMap) {
  for (std::uint64_t seed = 0; seed < 30; ++seed) {
    Random random(seed);
    congru::detail::Memo<std::uint64_t, std::string> memo;
    std::map<std::uint64_t, std::string> model;
    for (int step = 0; step < 2000; ++step) {
      const std::uint64_t key = 1 + random.below(8 + 20 * seed);
      ASSERT_EQ(memo.contains(key), model.contains(key));
      if (random.one_in(3)) {
        memo.erase(key), model.erase(key);
      } else {
        const std::string value(20, static_cast<char>('a' + step % 26));
        ASSERT_EQ(memo.get_or_set(key, value), model.try_emplace(key, value).first->second);
      }
      ASSERT_EQ(memo.size(), model.size());
    }
  }
}

}  // namespace
}  // namespace test
