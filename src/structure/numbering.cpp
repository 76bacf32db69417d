#include <congru/reflect/fold.hpp>
#include <congru/structure/numbering.hpp>

#include "structure/term_table.hpp"

namespace congru {

struct TermNumbering::State : detail::TermTable {};

TermNumbering::TermNumbering() : state_(std::make_unique<State>()) {}
TermNumbering::TermNumbering(TermNumbering&&) noexcept = default;
TermNumbering& TermNumbering::operator=(TermNumbering&&) noexcept = default;
TermNumbering::~TermNumbering() = default;

std::size_t TermNumbering::number(const Node& term) {
  if (const std::optional<std::uint32_t> number = state_->number_of(term)) return *number;
  const auto add = [&](const Node& node, auto... /*children*/) {
    const std::uint32_t number = state_->add(node);
    state_->remember(node, number);
    return number;
  };
  const auto known = [&](const Node& node) {
    const std::optional<std::uint32_t> number = state_->number_of(node);
    return number || !detail::has_identity(type_of(node)) ? number : add(node);
  };
  return reflect::fold<std::uint32_t>(term, known, add);
}

std::size_t TermNumbering::number_alone(const Node& term) {
  const std::uint32_t number = state_->add(term);
  // Children that are one object end a comparison, except inside the scopes of a deep nest.
  if (detail::summary_of(term).height == detail::Summary::tall) state_->remember(term, number);
  return number;
}

const Ref<>& TermNumbering::term(std::size_t number) const {
  if (number >= size()) detail::fail_index(number, size());
  return state_->terms()[number];
}

void TermNumbering::reserve(std::size_t count) { state_->reserve(count); }

std::size_t TermNumbering::size() const { return state_->terms().size(); }

}  // namespace congru
