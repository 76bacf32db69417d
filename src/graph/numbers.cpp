#include "graph/numbers.hpp"

#include <fmt/format.h>

#include <algorithm>
#include <cmath>
#include <congru/attr/dense.hpp>
#include <congru/containers/set.hpp>
#include <congru/structure/equal.hpp>
#include <congru/structure/print.hpp>

#include "graph/attribute.hpp"
#include "graph/operation.hpp"

namespace congru::graph {
namespace {

/// A `long double` holds every integer of 64 bits, and every double.
struct Elements {
  bool is_list;
  DType usual_type;
  std::vector<long double> values;
};

Elements elements_of(const Value& numbers) {
  if (const auto flag = numbers.get<bool>()) return {false, DType::boolean, {*flag ? 1.0L : 0.0L}};
  if (const auto integer = numbers.get<std::int64_t>())
    return {false, DType::i64, {static_cast<long double>(*integer)}};
  if (const auto real = numbers.get<double>()) return {false, DType::f32, {*real}};
  if (const auto integers = numbers.get<Array<std::int64_t>>())
    return {true, DType::i64, {integers->begin(), integers->end()}};
  if (const auto reals = numbers.get<Array<double>>()) return {true, DType::f32, {reals->begin(), reals->end()}};
  const auto [canonical, type] = canonical_attribute(numbers, AttributeType::undefined);
  if (type == AttributeType::ints) return elements_of(canonical);
  if (type == AttributeType::floats) {
    const auto reals = canonical.as<Array<float>>();
    return {true, DType::f32, {reals.begin(), reals.end()}};
  }
  throw Error(
      fmt::format("an operand is a term, a number or a list of numbers, and not {}", congru::to_string(numbers, 60)));
}

bool is_floating(DType type) { return kind_of(type) == DTypeKind::floating; }

/// Null unless the node is a constant of real numbers with that rank, which nothing writes into.
const DenseAttr* tensor_in(const Node& node, bool is_list) {
  const auto* constant = as<Constant>(node);
  const auto* tensor = constant && !constant->identity ? constant->value.as<DenseAttr>() : nullptr;
  const bool fits =
      tensor && tensor->type.shape.size() == (is_list ? 1 : 0) && kind_of(tensor->type.dtype) != DTypeKind::complex;
  return fits ? tensor : nullptr;
}

long double element_at(const DenseAttr& tensor, std::size_t index) {
  if (is_floating(tensor.type.dtype)) return tensor.at<double>(index);
  return tensor.type.dtype == DType::u64 ? static_cast<long double>(tensor.at<std::uint64_t>(index))
                                         : static_cast<long double>(tensor.at<std::int64_t>(index));
}

/// Whether that type stores the number as `stored`. A number that overflows it is not rounded, but lost.
bool rounds_to(double number, double stored, DType type) {
  if (std::isnan(number) || std::isnan(stored)) return std::isnan(number) && std::isnan(stored);
  if (std::isinf(number) != std::isinf(stored)) return false;
  try {
    return encode_float(type, number) == encode_float(type, stored);
  } catch (const Error&) {  // The type has no infinity to overflow to.
    return false;
  }
}

bool holds(const DenseAttr& tensor, const Elements& wanted) {
  const DType type = tensor.type.dtype;
  if (tensor.size() != wanted.values.size() || (type == DType::boolean) != (wanted.usual_type == DType::boolean))
    return false;
  for (std::size_t i = 0; i < tensor.size(); ++i) {
    const long double stored = element_at(tensor, i);
    const bool agrees = is_floating(type)
                            ? rounds_to(static_cast<double>(wanted.values[i]), static_cast<double>(stored), type)
                            : stored == wanted.values[i];
    if (!agrees) return false;
  }
  return true;
}

/// Null if an element is beyond a 64-bit integer.
Ref<> numbers_in(const DenseAttr& tensor) {
  const bool is_list = !tensor.type.shape.empty();
  const auto read = [&]<class T>(T /*type*/) -> Value {
    const auto values = tensor.values<T>();
    return is_list ? Value(Array<T>(values.begin(), values.end())) : Value(values[0]);
  };
  if (is_floating(tensor.type.dtype)) return make<Numbers>(read(0.0), tensor.type.dtype);
  if (tensor.type.dtype == DType::boolean) return make<Numbers>(read(false), tensor.type.dtype);
  for (std::size_t i = 0; tensor.type.dtype == DType::u64 && i < tensor.size(); ++i) {
    if (!std::in_range<std::int64_t>(tensor.at<std::uint64_t>(i))) return nullptr;
  }
  return make<Numbers>(read(std::int64_t{0}), tensor.type.dtype);
}

/// Gives numbers in a replacement the element type of the constants that they stand for: those matched in the same way
/// with the same value, or else, for arithmetic, those of its kind that holes took.
Ref<> with_matched_type(const Node& filled, Pattern::Matched matched) {
  const Numbers& own = *as<Numbers>(filled);
  Set<DType> of_equal;
  Set<DType> of_kind;
  for (const Node* node : matched) {
    const auto* taken = as<Numbers>(*node);
    if (!taken || taken->is_literal != own.is_literal) continue;
    if (structural_equal(taken->value, own.value)) of_equal.insert(*taken->type);
    if (elements_of(taken->value).usual_type == elements_of(own.value).usual_type) of_kind.insert(*taken->type);
  }
  const Set<DType>& types = of_equal.empty() && !own.is_literal ? of_kind : of_equal;
  return make<Numbers>(own.value, types.size() == 1 ? std::optional(*types.begin()) : std::nullopt);
}

Pattern seen_through(std::function<Ref<>(const Node&)> view, const Pattern& value) {
  Pattern::Data numbers = *pattern<Numbers>(value, anything, value->is == Pattern::Is::literal).get();
  numbers.finish = with_matched_type;
  return Pattern(
      Pattern::Data{.is = Pattern::Is::view, .parts = {Pattern(std::move(numbers))}, .view = std::move(view)});
}

}  // namespace

std::optional<Value> value_in(const Pattern& pattern) {
  if (pattern->is != Pattern::Is::literal) return std::nullopt;
  const reflect::View literal({*pattern->type, pattern->literal.get()});
  switch (literal.kind()) {
    case Kind::boolean:
      return literal.as<bool>();
    case Kind::signed_integer:
    case Kind::unsigned_integer:
      return literal.as<std::int64_t>();
    case Kind::floating:
      return literal.as<double>();
    case Kind::ref:
      return literal.as<Ref<>>();
    case Kind::list:
      return literal.type().parts[0].type.kind == Kind::floating ? Value(literal.as<Array<double>>())
                                                                 : Value(literal.as<Array<std::int64_t>>());
    case Kind::string:
    case Kind::std_string:
      return literal.as<String>();
    default:
      return literal.as<Value>();
  }
}

Ref<Term> term_in(const Pattern& literal) {
  const std::optional<Value> value = value_in(literal);
  if (!value) throw Error(fmt::format("{} is a pattern, where a term is wanted", to_string(literal)));
  if (const auto node = value->get<Ref<>>()) return cast<Term>(*node);
  (void)elements_of(*value);
  return make<Numbers>(*value);
}

Pattern as_operand(const Pattern& given) {
  using Is = Pattern::Is;
  if (given->is == Is::either || given->is == Is::maybe || given->is == Is::both) {
    Pattern::Data data = *given.get();
    for (Pattern& part : data.parts) part = as_operand(part);
    return Pattern(std::move(data));
  }
  if (given->is == Is::literal) {
    const Ref<Term> term = term_in(given);
    if (!term.as<Numbers>()) return term;
    const Value& value = term.as<Numbers>()->value;
    const auto view = [value, wanted = elements_of(value)](const Node& node) -> Ref<> {
      const DenseAttr* tensor = tensor_in(node, wanted.is_list);
      return tensor && holds(*tensor, wanted) ? make<Numbers>(value, tensor->type.dtype, true) : nullptr;
    };
    return seen_through(view, value);
  }
  const bool is_list = given->is == Is::parts || (given->type && given->type->kind == Kind::list);
  if (!is_list && !given->type) return given;
  const auto view = [is_list](const Node& node) {
    const DenseAttr* tensor = tensor_in(node, is_list);
    return tensor ? numbers_in(*tensor) : nullptr;
  };
  return seen_through(view, given);
}

Ref<Constant> constant_for(const Value& numbers, DType type) {
  const Elements given = elements_of(numbers);
  const TensorType tensor{type, given.is_list ? Array<std::int64_t>{std::ssize(given.values)} : Array<std::int64_t>()};
  const auto unfit = [&] {
    return Unfit(fmt::format("{} is no value of {}", congru::to_string(numbers, 60), to_string(type)));
  };
  const auto packed = [&]<class T>(T /*carrier*/) {
    Context own;  // A pattern may outlive its Builder's.
    try {
      return DenseAttr::get(own, tensor, std::vector<T>(given.values.begin(), given.values.end()));
    } catch (const Error&) {
      throw unfit();
    }
  };
  if (is_floating(type) || kind_of(type) == DTypeKind::complex) return make<Constant>(packed(0.0));
  const auto is_integer = [](long double value) {
    return value == std::trunc(value) && value >= -0x1p63L && value < 0x1p63L;
  };
  if (!std::ranges::all_of(given.values, is_integer)) throw unfit();
  return make<Constant>(packed(std::int64_t{0}));
}

DType usual_type_for(std::span<const Numbers* const> alike, const Array<Ref<Term>>& operands) {
  const auto typed = std::ranges::find_if(alike, [](const Numbers* one) { return one->type.has_value(); });
  if (typed != alike.end()) return *(*typed)->type;
  const auto usual = [](const Numbers* one) { return elements_of(one->value).usual_type; };
  if (std::ranges::count(alike, DType::f32, usual) == 0) return usual(alike[0]);
  const auto is_f64 = [](const Ref<Term>& operand) { return operand && element_type_of(*operand) == DType::f64; };
  return std::ranges::any_of(operands, is_f64) ? DType::f64 : DType::f32;
}

DType exact_type_for(const Value& numbers) {
  const Elements given = elements_of(numbers);
  const bool fits =
      std::ranges::all_of(given.values, [](long double value) { return static_cast<float>(value) == value; });
  return given.usual_type == DType::f32 && !fits ? DType::f64 : given.usual_type;
}

}  // namespace congru::graph
