#include "loops/linear_form.hpp"

#include <algorithm>
#include <congru/loops/build.hpp>

namespace congru::loops {
namespace {

/// Each level of a long sum is gathered anew, so only this much of it is.
constexpr std::size_t most_operators = 64;

}  // namespace

void LinearForm::add(const Ref<Expr>& expr, std::uint64_t factor) {
  const auto value = [&](const Ref<Expr>& part) -> std::optional<std::uint64_t> {
    const std::optional<Scalar> scalar = constant_as(*part, type_);
    return scalar ? std::optional(static_cast<std::uint64_t>(scalar->integer)) : std::nullopt;
  };
  if (const auto number = value(expr)) return void(constant_ += factor * *number);
  const auto is_own = [&](const Ref<Expr>& part) { return facts_of(*part).type == type_ || value(part); };
  const auto* binary = expr.as<Binary>();
  if (binary && operators_ < most_operators && is_own(binary->lhs) && is_own(binary->rhs)) {
    if (binary->op == BinaryOp::add || binary->op == BinaryOp::sub) {
      ++operators_;
      add(binary->lhs, factor);
      return add(binary->rhs, binary->op == BinaryOp::add ? factor : -factor);
    }
    if (binary->op == BinaryOp::mul && (value(binary->lhs) || value(binary->rhs))) {
      ++operators_;
      return value(binary->lhs) ? add(binary->rhs, factor * *value(binary->lhs))
                                : add(binary->lhs, factor * *value(binary->rhs));
    }
  }
  factors_.set(expr, factors_.get(expr).value_or(0) + factor);
}

std::optional<Scalar> LinearForm::constant() const {
  const bool has_term =
      std::ranges::any_of(factors_, [&](const auto& term) { return wrapped(term.second, type_).integer != 0; });
  return has_term ? std::nullopt : std::optional(wrapped(constant_, type_));
}

Ref<Expr> LinearForm::shortened() const {
  if (const std::optional<Scalar> value = constant()) return operators_ != 0 ? make_constant(*value, type_) : nullptr;
  const DType with_sign = signed_int(static_cast<int>(bit_width(type_)));
  const auto signed_value = [&](std::uint64_t bits) { return wrapped(bits, with_sign).integer; };
  // What is added comes first, so that the rest can be subtracted. A null term is the constant.
  std::vector<std::pair<Ref<Expr>, std::uint64_t>> terms(factors_.begin(), factors_.end());
  terms.emplace_back(nullptr, constant_);
  std::erase_if(terms, [&](const auto& term) { return signed_value(term.second) == 0; });
  const auto is_added = [&](const auto& term) { return signed_value(term.second) > 0; };
  const auto first = std::ranges::find_if(terms, is_added);
  if (first != terms.end()) std::rotate(terms.begin(), first, first + 1);

  const auto written_factor = [&](std::size_t i) {
    return signed_value(i == 0 || is_added(terms[i]) ? terms[i].second : -terms[i].second);
  };
  std::size_t count = terms.size() - 1;
  for (std::size_t i = 0; i < terms.size(); ++i) count += terms[i].first && written_factor(i) != 1 ? 1U : 0U;
  if (count >= operators_) return nullptr;
  Ref<Expr> sum;
  for (std::size_t i = 0; i < terms.size(); ++i) {
    const Ref<Expr> number = make<IntConst>(written_factor(i));
    const Ref<Expr> product = !terms[i].first          ? number
                              : written_factor(i) == 1 ? terms[i].first
                                                       : number * terms[i].first;
    sum = i == 0 ? product : is_added(terms[i]) ? sum + product : sum - product;
  }
  return sum;
}

}  // namespace congru::loops
