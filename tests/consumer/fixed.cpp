#include <congru/fixed_map.hpp>

int main() {
  constexpr congru::FixedMap<int, int, 2> map{{1, 10}};
  map.print();
}
