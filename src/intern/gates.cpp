#include "intern/gates.hpp"

#include <bit>
#include <utility>

#include "core/system.hpp"

namespace congru::detail {
namespace {

// Registering is slow once there are threads. Before it, or where a sandbox refuses it, every gate is a shared one.
const bool can_fence_readers = system::register_fences();

constinit std::atomic<std::uint64_t> claimed_gates = 0;

std::size_t shared_gate() {
  static constinit std::atomic<std::size_t> sharers = 0;
  return own_gates + sharers++ % (gate_count - own_gates);
}

}  // namespace

std::size_t claim_gate() {
  for (std::uint64_t claimed = claimed_gates; can_fence_readers;) {
    const auto index = static_cast<std::size_t>(std::countr_one(claimed));
    if (index == own_gates) break;
    if (!claimed_gates.compare_exchange_weak(claimed, claimed | std::uint64_t{1} << index)) continue;
    static thread_local struct Claim {
      ~Claim() { claimed_gates &= ~(std::uint64_t{1} << std::exchange(gate_of_thread, shared_gate())); }
    } claim;
    return gate_of_thread = index;
  }
  return gate_of_thread = shared_gate();
}

void fence_readers() {
  const std::uint64_t own = gate_of_thread < own_gates ? std::uint64_t{1} << gate_of_thread : 0;
  // Once it is registered, the call cannot fail. To go on without it would corrupt the table.
  if ((claimed_gates & ~own) != 0 && !system::fence_all_threads()) std::terminate();
}

}  // namespace congru::detail
