#include <atomic>
#include <congru/core/interrupt.hpp>

namespace congru {
namespace {

constinit std::atomic<void (*)()> interrupt_check = nullptr;

}  // namespace

void set_interrupt_check(void (*check)()) noexcept { interrupt_check = check; }

void Pulse::check() {
  if (const auto installed = interrupt_check.load()) installed();
}

}  // namespace congru
