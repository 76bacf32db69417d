#include "passes/memory.hpp"

#include <fmt/ranges.h>

#include <set>

namespace congru::detail {
namespace {

using About = Question::About;

/// A node may be visited this often, and once more for each first visit of the pass so far.
constexpr std::size_t most_visits = 1U << 16U;

std::uint64_t address(const void* pointer) { return std::bit_cast<std::uintptr_t>(pointer); }

bool is_same_question(const Question& a, const Question& b) { return a.about == b.about && a.subject == b.subject; }

}  // namespace

void Memory::note(const Question& question) {
  if (!is_listening()) return;
  const bool is_known = asked_.size() > open_.back().first_question && is_same_question(asked_.back(), question);
  is_known ? void(asked_.back().depth = std::min(asked_.back().depth, question.depth)) : asked_.push_back(question);
}

/// A number for the pair, so that a list of answers is one word.
std::uint64_t Memory::joined(std::uint64_t key, std::uint64_t answer) {
  return keys_.get_or_set({key + 1, answer}, keys_.size() + 1);
}

/// It logs the question too, since the nodes around this one depend on the answer.
std::uint64_t Memory::with_answer(std::uint64_t key, const Question& question) {
  const Depth own = path_.depth();
  Depth depth = 0;
  switch (question.about) {
    case About::ancestors:
      depth = own - std::min(own, question.depth);
      for (Depth above = depth; above < own; ++above) key = joined(key, above == 0 ? 1 : address(path_.visible(above)));
      break;
    case About::enclosing:
      depth = path_.enclosing(own, *static_cast<const NodeType*>(question.subject));
      key = joined(key, depth == 0 ? 0 : address(path_[depth].node));
      break;
    case About::holder: {
      const Path::Holder holder = path_.holder(own);
      depth = holder.parent;
      key = joined(joined(key, address(holder.field)), holder.index.value_or(0));
      break;
    }
    case About::environment:
      key = joined(key, path_.environment(own, *static_cast<const AnyEnvironment*>(question.subject)));
      break;
    case About::own_definitions:
      key = joined(key, bindings_.definitions_in(*path_.top().original));
      break;
    case About::all_definitions:
      key = joined(key, bindings_.innermost());
      break;
    case About::mapping:
      return joined(key, path_.top().serial);
  }
  asked_.push_back({question.about, question.subject, depth});
  return key;
}

std::uint64_t Memory::with_answers(std::uint64_t key, const Known& known) {
  key = joined(key, known.generation + 2);  // 0 and 1 begin a key for targets.
  for (const Question& question : known.questions) key = with_answer(key, question);
  return key;
}

std::optional<Ref<>> Memory::recall(bool is_muted) {
  const Node& node = *path_.top().original;
  const std::uint64_t targets = bindings_.targets_in(node);
  std::uint64_t key = targets == 0 && !is_muted ? 0 : joined(joined(0, is_muted ? 1 : 0), targets);
  if (visited_.insert(node)) {
    open(key, false);
    return std::nullopt;
  }
  const Ref<>* result = results_.lookup({&node, key});
  if (result) return *result;
  Known& known = known_[&node];
  const std::size_t logged = asked_.size();
  if (!is_muted && !known.questions.empty()) result = results_.lookup({&node, with_answers(key, known)});
  if (!result || !is_listening()) asked_.resize(logged);
  if (result) return *result;
  open(key, true);
  if (++known.visits > most_visits + first_repeat_ - repeated_frames_) fail_too_many(node, known);
  return std::nullopt;
}

void Memory::open(std::uint64_t key, bool is_repeat) {
  open_.push({key, asked_.size(), is_repeat});
  if (!is_repeat) return;
  lineage_.start_comparing();
  if (repeats_++ == 0) first_repeat_ = path_.count() - 1;
}

/// That many questions stay in the log, for the nodes around this one.
void Memory::pop(std::size_t questions) {
  if (open_.back().is_repeat && --repeats_ == 0) repeated_frames_ += path_.count() - first_repeat_;
  open_.pop();
  asked_.resize(is_listening() ? questions : 0);
}

void Memory::open_guest(const Node& node) {
  varying_.insert(node);
  open(0, !visited_.insert(node));
}

void Memory::close_guest() { pop(asked_.size()); }

/// Adds what was asked of the frames above the node, and cuts the log to those questions, each once.
void Memory::learn_questions(Known& known, std::size_t first) {
  const Depth own = path_.depth();
  std::size_t end = first;
  for (const Question question : std::span(asked_).subspan(first)) {
    if (question.depth >= own) continue;
    const std::span kept = std::span(asked_).subspan(first, end - first);
    const auto same = std::ranges::find_if(kept, std::bind_front(is_same_question, question));
    same == kept.end() ? void(asked_[end++] = question) : void(same->depth = std::min(same->depth, question.depth));
  }
  asked_.resize(end);
  for (Question question : std::span(asked_).subspan(first)) {
    question.depth = question.about == About::ancestors ? own - question.depth : 0;
    const auto same = std::ranges::find_if(known.questions, std::bind_front(is_same_question, question));
    if (same != known.questions.end() && same->depth >= question.depth) continue;
    same == known.questions.end() ? known.questions.push_back(question) : void(*same = question);
    ++known.generation;
  }
}

void Memory::close(const Ref<>& result) {
  const Node& node = *path_.top().original;
  const Open innermost = open_.back();
  const auto is_outside = [&](const Question& question) { return question.depth < path_.depth(); };
  std::uint64_t key = innermost.key;
  std::size_t questions = innermost.first_question;
  if (std::ranges::any_of(std::span(asked_).subspan(innermost.first_question), is_outside)) {
    Known& known = known_[&node];
    learn_questions(known, innermost.first_question);
    questions = asked_.size();
    key = with_answers(key, known);
  }
  key == 0 && !result ? void(unchanged_.insert(node)) : void(results_[{&node, key}] = result);
  pop(questions);
}

void Memory::fail_too_many(const Node& node, const Known& known) {
  constexpr std::string_view names[] = {
      "parent or ancestor",   "enclosing", "field or index", "environment", "definition or binder",
      "definition or binder", "map"};
  std::set<std::string_view> asked;
  for (const Question& question : known.questions) asked.insert(names[static_cast<std::size_t>(question.about)]);
  if (asked.empty()) asked.insert("what its variables have become");
  throw Error(fmt::format("a shared {} stands in over {} places that differ in their answers to: {}",
                          type_of(node).name, most_visits, fmt::join(asked, "; ")));
}

}  // namespace congru::detail
