#include <congru/reflect/fold.hpp>
#include <congru/structure/numbering.hpp>

#include "structure/equality/term_table.hpp"

namespace congru {

struct TermNumbering::State : detail::TermTable {};

TermNumbering::TermNumbering() : state_(std::make_unique<State>()) {}
TermNumbering::TermNumbering(TermNumbering&&) noexcept = default;
TermNumbering& TermNumbering::operator=(TermNumbering&&) noexcept = default;
TermNumbering::~TermNumbering() = default;

std::size_t TermNumbering::number(const Node& term) {
  if (const std::optional<std::uint32_t> number = state_->number_of(term)) return *number;
  state_->hold(term);
  const auto add = [&](const Node& node, auto... /*children*/) {
    const std::uint32_t number = state_->add(node, State::Lifetime::outlives_table);
    state_->remember(node, number);
    return number;
  };
  const auto known = [&](const Node& node) {
    const std::optional<std::uint32_t> number = state_->number_of(node);
    return number || !detail::has_identity(type_of(node)) ? number : add(node);
  };
  return detail::folder<std::uint32_t, detail::Remembers::nothing>(known, add).run(term);
}

std::size_t TermNumbering::number_alone(const Node& term) { return state_->add_alone(term, State::Lifetime::unknown); }

Ref<> TermNumbering::term(std::size_t number) const {
  if (number >= size()) detail::fail_index(number, size());
  return ref_to(state_->term(number));
}

void TermNumbering::reserve(std::size_t count) { state_->reserve(count); }

std::size_t TermNumbering::size() const { return state_->size(); }

}  // namespace congru
