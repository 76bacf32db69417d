#pragma once

#include <cstdint>

namespace congru {

/// Has work that can take very long call `check` now and then, on its own thread: `mutate`, matching, `Rules`,
/// fingerprints, loading, and the loop interpreter. If it throws, that work ends. It is for the whole process, and may
/// be null.
void set_interrupt_check(void (*check)()) noexcept;

/// Calls that check once in many steps.
class Pulse {
 public:
  void step() {
    if (++steps_ == 0) [[unlikely]]
      check();
  }

 private:
  static void check();

  std::uint16_t steps_ = 0;
};

}  // namespace congru
