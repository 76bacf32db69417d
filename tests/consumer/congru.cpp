#include <congru/congru.hpp>
#include <iostream>

int main() try {
  congru::Context context;
  const auto one = congru::IntegerAttr::get(context, congru::DType::i8, 1);
  std::cout << (congru::fingerprint(one) == congru::fingerprint(congru::load(congru::save(one))) ? "{1: 10}" : "");
} catch (const std::exception&) {
  return 1;
}
