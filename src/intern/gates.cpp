#include "intern/gates.hpp"

#include <pthread.h>

#include <bit>
#include <utility>

#include "core/system.hpp"
#include "core/thread_end.hpp"

namespace congru::detail {
namespace {

// The first registration is slow once there are threads, so it is made at the start.
[[maybe_unused]] const bool registered_early = system::register_fences();

constinit std::atomic<std::uint64_t> claimed_gates = 0;

std::uint64_t bit_of(std::size_t gate) { return gate < own_gates ? std::uint64_t{1} << gate : 0; }

std::size_t shared_gate() {
  static constinit std::atomic<std::size_t> sharers = 0;
  return own_gates + sharers++ % (gate_count - own_gates);
}

void give_up_gate() noexcept { claimed_gates &= ~bit_of(std::exchange(gate_of_thread, shared_gate())); }

constinit thread_local ThreadEndTask giving_up_gate(give_up_gate);

/// A forked child has none of the other threads, and under gVisor it is no longer registered for fences.
void forget_claims() {
  claimed_gates = 0;
  gate_of_thread = gate_count;
}

[[maybe_unused]] const int fork_handler = pthread_atfork(nullptr, nullptr, forget_claims);

std::size_t free_gate() {
  // Each thread asks anew, since the process may have been forked or have entered a sandbox since the start.
  if (!system::register_fences() || !giving_up_gate.schedule()) return shared_gate();
  for (std::uint64_t claimed = claimed_gates;;) {
    const auto index = static_cast<std::size_t>(std::countr_one(claimed));
    if (index == own_gates) return shared_gate();
    if (claimed_gates.compare_exchange_weak(claimed, claimed | bit_of(index))) return index;
  }
}

}  // namespace

std::size_t claim_gate() { return gate_of_thread = free_gate(); }

void fence_readers() {
  // A gate is claimed only while the process is registered. To go on without the fence would corrupt the table.
  if ((claimed_gates & ~bit_of(gate_of_thread)) != 0 && !system::fence_all_threads()) std::terminate();
}

}  // namespace congru::detail
