#include <fmt/format.h>

#include <congru/attr/builtin.hpp>
#include <congru/attr/element.hpp>
#include <congru/loops/transform.hpp>
#include <congru/passes/mutate.hpp>

#include "loops/constants.hpp"

namespace congru::loops {
namespace {

Element element_of(const Value& value) {
  if (value.is<bool>()) return value.as<bool>();
  if (value.is<std::int64_t>()) return value.as<std::int64_t>();
  const Ref<IntegerAttr> integer = value.get<Ref<IntegerAttr>>().value_or(nullptr);
  if (!integer) return value.as<double>();
  if (integer->type == DType::u64) return static_cast<std::uint64_t>(integer->value);
  return integer->value;
}

Ref<Expr> constant_for(const Param& parameter, const Value& value) {
  std::byte packed[8] = {};
  try {
    write_element(parameter.type, packed, 0, element_of(value));
  } catch (const Error& error) {
    throw Error(fmt::format("the value for {}: {}", quote(parameter.name), error.what()));
  }
  const std::uint64_t bits = read_bits(packed, 0, bit_width(parameter.type));
  const DType type = parameter.type;
  return make_constant(is_float(type)           ? Scalar::of(decode_float(type, bits))
                       : type == DType::boolean ? Scalar{bits != 0}
                                                : wrapped(bits, type),
                       type);
}

}  // namespace

Ref<Kernel> specialize(const Ref<Kernel>& kernel, const Map<String, Value>& values) {
  Map<String, Ref<Expr>> constants;
  Array<Ref<>> rest;
  for (const Ref<>& parameter : kernel->parameters) {
    const auto* scalar = parameter.as<Param>();
    const Value* value = scalar ? values.lookup(scalar->name) : nullptr;
    value ? constants.set(scalar->name, constant_for(*scalar, *value)) : rest.push_back(parameter);
  }
  for (const auto& [name, value] : values) {
    if (!constants.contains(name)) throw Error(fmt::format("the kernel has no scalar parameter {}", quote(name)));
  }
  return mutate(make<Kernel>(kernel->name, rest, kernel->body), [&](const Param& use) -> Ref<Expr> {
    const Ref<Expr>* constant = constants.lookup(use.name);
    return constant ? make_constant(*constant_as(**constant, use.type), use.type) : nullptr;
  });
}

}  // namespace congru::loops
