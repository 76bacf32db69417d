#include "loops/versions.hpp"

#include <algorithm>
#include <congru/structure/walk.hpp>

namespace congru::loops {
namespace {

constexpr std::size_t statement_limit = std::size_t{1} << 26U;

const Buffer* written_buffer(const Stmt& stmt) {
  if (const auto* store = as<Store>(stmt)) return store->buffer.get();
  if (const auto* reduction = as<ReduceTo>(stmt)) return reduction->buffer.get();
  if (const auto* alloc = as<Alloc>(stmt)) return alloc->buffer.get();
  if (const auto* free = as<Free>(stmt)) return free->buffer.get();
  return nullptr;
}

bool has_effects_in(const Node& node) {
  if (const auto* expr = as<Expr>(node)) return facts_of(*expr).has_effects;
  const auto* buffer = as<LocalBuffer>(node);
  return buffer &&
         std::ranges::any_of(buffer->tensor.shape, [](const Ref<Expr>& e) { return facts_of(*e).has_effects; });
}

}  // namespace

std::size_t evaluated_children(const Stmt& stmt) {
  if (as<For>(stmt)) return 3;
  return as<Assume>(stmt) || as<MatMul>(stmt) || as<StmtSeq>(stmt) || as<VarDef>(stmt) ? 0 : ~std::size_t{0};
}

Versions::Versions(const Stmt& body) {
  std::vector<Position> open;
  const auto on_entry = [&](const Node& node) -> std::optional<int> {
    const auto* stmt = as<Stmt>(node);
    if (!stmt) {
      if (!has_effects_in(node)) return 0;
      has_effects_[open.back()] = true;
      add_write(everything, open.back());
      return 0;
    }
    if (ends_.size() > statement_limit) throw Error("the kernel has more than 2^26 statements");
    open.push_back(static_cast<Position>(ends_.size()));
    ends_.push_back(0);
    has_effects_.push_back(false);
    record_writes(*stmt, open.back());
    enter(*stmt, open.back());
    return std::nullopt;
  };
  fold_tree<int>(body, on_entry, [&](const Node& node, std::span<int> /*children*/) {
    leave(static_cast<const Stmt&>(node));
    ends_[open.back()] = static_cast<Position>(ends_.size());
    open.pop_back();
    return 0;
  });
}

void Versions::record_writes(const Stmt& stmt, Position position) {
  if (const Buffer* buffer = written_buffer(stmt)) return add_write(storage_of(*buffer), position);
  if (as<MatMul>(stmt) || as<MarkVersion>(stmt) || as<Any>(stmt)) add_write(everything, position);
}

void Versions::add_write(Storage storage, Position position) {
  const std::size_t list = write_lists_.get_or_set(storage, writes_.size());
  if (list == writes_.size()) writes_.emplace_back();
  writes_[list].push_back(position);
}

Versions::Storage Versions::storage_of(const Buffer& buffer) {
  if (as<LocalBuffer>(buffer)) return bindings_.get(&buffer).value_or(Binding()).storage;
  return parameters_.get_or_set(buffer.name, (parameters_.size() + 1) << 32U);
}

void Versions::enter(const Stmt& stmt, Position position) {
  const auto bind = [&](const Node* variable, Storage storage) {
    shadowed_.emplace_back(variable, bindings_.get(variable).value_or(Binding()));
    bindings_.set(variable, {position, storage});
  };
  if (const auto* loop = as<For>(stmt)) {
    bind(loop->iterator.get(), everything);
    loops_.push_back(position);
  } else if (const auto* definition = as<VarDef>(stmt)) {
    bind(definition->buffer.get(), definition->view_of ? storage_of(*definition->view_of) : position);
  }
}

void Versions::leave(const Stmt& stmt) {
  if (as<For>(stmt)) loops_.pop_back();
  if (!as<For>(stmt) && !as<VarDef>(stmt)) return;
  bindings_.set(shadowed_.back().first, shadowed_.back().second);
  shadowed_.pop_back();
}

Position Versions::version(const Buffer* buffer, Position position) {
  return std::max(version_of(everything, position), buffer ? version_of(storage_of(*buffer), position) : 0);
}

Position Versions::version_of(Storage storage, Position position) const {
  const std::size_t* list = write_lists_.lookup(storage);
  if (!list) return 0;
  const std::vector<Position>& writes = writes_[*list];
  const auto next = std::ranges::lower_bound(writes, position);
  const Position last = next == writes.begin() ? 0 : next[-1];
  if (next == writes.end()) return last;
  // A later write in a loop around this statement comes before it too, in the next iteration.
  const auto inner = std::ranges::partition_point(loops_, [&](Position loop) { return ends_[loop] > *next; });
  return inner == loops_.begin() ? last : std::max(last, inner[-1]);
}

}  // namespace congru::loops
