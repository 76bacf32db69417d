#include "core/cores.hpp"

#include <sched.h>

#include "support/checks.hpp"
#include "support/scratch.hpp"

namespace test {
namespace {

TEST(Cores, FollowTheThreadsAffinity) {
  on_threads(1, [](int /*thread*/) {
    cpu_set_t one;
    CPU_ZERO(&one);
    CPU_SET(sched_getcpu(), &one);
    ASSERT_EQ(sched_setaffinity(0, sizeof one, &one), 0);
    EXPECT_EQ(congru::detail::usable_cores(), 1U);
  });
}

TEST(Cores, FollowTheTightestQuotaOfEitherVersion) {
  const Scratch root;
  root.write("proc/self/cgroup", "3:cpuset:/other\n2:cpu,cpuacct:/job\n0::/pod/task\n");
  root.write("sys/fs/cgroup/pod/task/cpu.max", "max 100000\n");
  root.write("sys/fs/cgroup/cpu/job/cpu.cfs_quota_us", "-1\n");
  root.write("sys/fs/cgroup/cpu/job/cpu.cfs_period_us", "100000\n");
  EXPECT_GT(congru::detail::quota_in_cores(root.path()), 10'000U);
  root.write("sys/fs/cgroup/pod/cpu.max", "450000 100000\n");
  EXPECT_EQ(congru::detail::quota_in_cores(root.path()), 5U);
  root.write("sys/fs/cgroup/cpu/job/cpu.cfs_quota_us", "300000\n");
  EXPECT_EQ(congru::detail::quota_in_cores(root.path()), 3U);
  root.write("sys/fs/cgroup/cpu.max", "20000 100000\n");
  EXPECT_EQ(congru::detail::quota_in_cores(root.path()), 1U);
}

}  // namespace
}  // namespace test
