#pragma once

namespace congru::detail {

const void* create_once(const void*& slot, const void* (*create)());

/// What `create` returned the first time. A local static would do, but a child that is forked while another thread
/// initialises one waits for that thread for ever.
template <auto create>
const auto& once() {
  static constinit const void* slot = nullptr;
  const void* value = __atomic_load_n(&slot, __ATOMIC_ACQUIRE);
  if (!value) [[unlikely]]
    value = create_once(slot, []() -> const void* { return create(); });
  return *static_cast<decltype(create())>(const_cast<void*>(value));
}

}  // namespace congru::detail
