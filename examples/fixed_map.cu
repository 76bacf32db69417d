// A kernel that receives a FixedMap, builds another, looks keys up and prints. It compiles as CUDA and as HIP.
// With the argument `overflow`, the kernel goes past a map's capacity, and must trap.
#include <congru/fixed_map.hpp>
#include <string_view>

#ifdef __HIP__
#define GPU(name) hip##name
#else
#define GPU(name) cuda##name
#endif

using Strides = congru::FixedMap<int, int, 4>;

__global__ void offsets(Strides strides, int extra_keys) {
  congru::FixedMap<int, float, 4> halves{{-1, 0.25F}};
  for (const auto& [axis, stride] : strides) halves[axis] = static_cast<float>(stride) / 2;
  halves.erase(-1);
  for (int key = 0; key < extra_keys; ++key) halves.set(10 + key, 0);
  halves.print();
  printf(" %d %d\n", strides.at(1), static_cast<int>(strides.contains(7)));
}

int main(int argc, char** argv) {
  constexpr int no_device = 77;
  if (int devices = 0; GPU(GetDeviceCount)(&devices) != GPU(Success) || devices == 0) return no_device;
  constexpr Strides strides{{0, 64}, {1, 8}, {2, 1}};
  offsets<<<1, 1>>>(strides, argc > 1 && std::string_view(argv[1]) == "overflow" ? 2 : 0);
  return GPU(DeviceSynchronize)() == GPU(Success) ? 0 : 1;
}

// Prints:
// {0: 32, 1: 4, 2: 0.5} 8 0
