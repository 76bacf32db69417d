// A C++ IR with a pass, as a Python module. Its nodes need no binding code.
#include <congru/congru.hpp>
#include <congru/python.hpp>

namespace shapes {
using namespace congru;

// clang-format off
struct Size : Node {};
struct Fixed : Size { std::int64_t value;       CONGRU_NODE("shapes.Fixed", value); };
struct Symbol : Size { String name;             CONGRU_VARIABLE("shapes.Symbol", ignored(name)); };
struct Product : Size { Ref<Size> lhs, rhs;     CONGRU_NODE("shapes.Product", commutative(lhs, rhs)); };
// clang-format on

Ref<Size> fold(const Ref<Size>& size) {
  return rewrite(size, [](const Product& product) -> Ref<Size> {
    const auto* lhs = product.lhs.as<Fixed>();
    const auto* rhs = product.rhs.as<Fixed>();
    return lhs && rhs ? make<Fixed>(lhs->value * rhs->value) : nullptr;
  });
}

}  // namespace shapes

NB_MODULE(shapes, module) {
  congru::python::add_classes(module, "shapes.");
  module.def("fold", shapes::fold);
}
