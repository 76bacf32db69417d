#include <congru/containers/set.hpp>
#include <congru/intern/context.hpp>
#include <congru/reflect/fold.hpp>

#include "core/process_lock.hpp"
#include "intern/node_table.hpp"

namespace congru {

using detail::Child;
using detail::KeyDigest;

namespace {

/// Two wildcards are equal, but a pattern tells them apart.
bool never_merges(const NodeType& type) { return detail::has_identity(type) || type.identity == Identity::wildcard; }

}  // namespace

struct Context::State {
  [[nodiscard]] bool is_canonical(const Node& node) const { return table.owns(node) || never_merges(type_of(node)); }

  /// Looks for a small, flat node with other children, without building it. Null if none differs.
  Ref<> find_changed(const Node& node, std::span<const Ref<>> changes) {
    const NodeType& type = type_of(node);
    alignas(Node) std::byte fields[256];
    if (!type.is_flat || type.fields.size > sizeof fields || std::ranges::none_of(changes, &Ref<>::operator bool))
      return nullptr;
    const Node* key = detail::start_flat_copy(fields, node);
    const Ref<>* change = changes.data();
    for (const detail::FieldHolder& holder : type.fields.holders) {
      if (holder.is != detail::FieldHolder::Is::handle) return nullptr;
      if (detail::node_at(fields + holder.offset) && *change++)
        new (fields + holder.offset) const Node*(change[-1].get());
    }
    return table.find(type, *key);
  }

  detail::NodeTable table;
  std::mutex pinned_mutex;
  Set<Ref<>> pinned;
  detail::ForkGuard fork_guard{[this] {
                                 table.lock();
                                 pinned_mutex.lock();
                               },
                               [this](bool is_child) {
                                 pinned_mutex.unlock();
                                 table.unlock(is_child);
                               }};
};

Context::Context() : state_(std::make_unique<State>()) {}

Context::~Context() = default;

Ref<> Context::get(const NodeType& type, Node& key, Node* (*allocate)(Node&)) {
  if (never_merges(type)) return seal(type, allocate(key));
  Ref<> found = state_->table.get(type, key, KeyDigest(type, key), [&] {
    bool canonical = true;
    detail::each_child(type.fields, &key, [&](Child child) { canonical &= state_->is_canonical(*child.node); });
    return canonical ? seal(type, allocate(key)) : nullptr;
  });
  if (!found) found = intern(*seal(type, allocate(key)));
  return found;
}

const Node* Context::find_held(const NodeType& type, KeyDigest digest, FunctionRef<bool(const Node&)> has_key) const {
  return state_->table.find(type, digest, has_key).detach();
}

Ref<> Context::find_node(const NodeType& type, const Node& key) const { return state_->table.find(type, key); }

void Context::prefetch(const NodeType& type, std::span<const std::uint64_t> hashes) const {
  state_->table.prefetch(type, hashes);
}

Ref<> Context::intern(const Node& term) {
  if (state_->is_canonical(term)) return ref_to(term);
  const auto canonical = [&](const Node& node) {
    return state_->is_canonical(node) ? std::optional(Ref<>()) : std::nullopt;
  };
  const auto combine = [&](const Node& node, std::span<Ref<>> children) {
    if (Ref<> found = state_->find_changed(node, children)) return found;
    Ref<> rebuilt = detail::rebuilt_with(node, children);
    Ref<> twin = state_->table.adopt(rebuilt ? *rebuilt : node);
    return twin ? std::move(twin) : std::move(rebuilt);
  };
  Ref<> changed = reflect::fold<Ref<>>(term, canonical, combine);
  return changed ? std::move(changed) : ref_to(term);
}

void Context::hold(Ref<> node) {
  const std::scoped_lock lock(state_->pinned_mutex);
  state_->pinned.insert(std::move(node));
}

std::size_t Context::collect() { return state_->table.collect(); }

ContextStats Context::stats() const { return state_->table.stats(); }

}  // namespace congru
