#include <congru/containers/set.hpp>
#include <congru/intern/context.hpp>
#include <congru/reflect/fold.hpp>

#include "core/process_lock.hpp"
#include "intern/node_table.hpp"

namespace congru {

using detail::Child;
using detail::digest_key;

namespace {

/// Two wildcards are equal, but a pattern tells them apart.
bool never_merges(const NodeType& type) { return detail::has_identity(type) || type.identity == Identity::wildcard; }

}  // namespace

struct Context::State {
  [[nodiscard]] bool is_canonical(const Node& node) const { return table.owns(node) || never_merges(type_of(node)); }

  detail::NodeTable table;
  std::mutex pinned_mutex;
  Set<Ref<>> pinned;
  detail::ForkGuard fork_guard{[this] {
                                 table.lock();
                                 pinned_mutex.lock();
                               },
                               [this] {
                                 pinned_mutex.unlock();
                                 table.unlock();
                               }};
};

Context::Context() : state_(std::make_unique<State>()) {}

Context::~Context() = default;

Ref<> Context::get(const NodeType& type, Node& key, Node* (*allocate)(Node&)) {
  if (never_merges(type)) return seal(type, allocate(key));
  Ref<> found = state_->table.get(type, key, digest_key(type, key), [&] {
    bool canonical = true;
    detail::each_child(type.fields, &key, [&](Child child) { canonical &= state_->is_canonical(*child.node); });
    return canonical ? seal(type, allocate(key)) : nullptr;
  });
  if (!found) found = intern(*seal(type, allocate(key)));
  return found;
}

Ref<> Context::find(const NodeType& type, const Node& key) const {
  return state_->table.find(type, key, digest_key(type, key));
}

Ref<> Context::intern(const Node& term) {
  if (state_->is_canonical(term)) return ref_to(term);
  const auto canonical = [&](const Node& node) {
    return state_->is_canonical(node) ? std::optional(Ref<>()) : std::nullopt;
  };
  const auto combine = [&](const Node& node, std::span<Ref<>> children) {
    const Ref<> rebuilt = detail::rebuilt_with(node, children);
    return state_->table.adopt(rebuilt ? rebuilt : ref_to(node));
  };
  return reflect::fold<Ref<>>(term, canonical, combine);
}

void Context::hold(Ref<> node) {
  const std::scoped_lock lock(state_->pinned_mutex);
  state_->pinned.insert(std::move(node));
}

std::size_t Context::collect() { return state_->table.collect(); }

ContextStats Context::stats() const { return state_->table.stats(); }

}  // namespace congru
