#include <fmt/format.h>

#include <map>
#include <typeinfo>

#include "core/demangle.hpp"
#include "core/fields.hpp"
#include "core/process_lock.hpp"
#include "core/seed.hpp"

namespace congru {
namespace {

struct Registry {
  std::multimap<std::string, NodeType, std::less<>> types;
  std::multimap<std::string, const NodeType& (*)(), std::less<>> announced;
};

/// Needs the ProcessLock. Never destroyed: nodes in static objects may outlive any other static.
Registry& registry() {
  static Registry& instance = *new Registry;
  return instance;
}

/// Shared libraries each describe a type for themselves. It is one type if C++ calls it by one name.
bool same_cpp_type(const NodeType& a, const NodeType& b) {
  return a.probe && b.probe ? typeid(*a.probe) == typeid(*b.probe) : a.probe == b.probe;
}

std::string declaration(const NodeType& type) {
  const std::string probe = type.probe ? detail::demangle(typeid(*type.probe).name()) : "";
  const std::size_t open = probe.find('<') + 1;
  return probe.substr(open, probe.size() - open - 1) + signature(type.fields);
}

}  // namespace

const NodeType& detail::declare(const NodeLine& declaration) {
  NodeType type{{Kind::record, 0}, std::string(declaration.name), declaration.identity, declaration.hooks};
  const std::unique_ptr<Node, decltype(type.hooks.destroy)> sample(type.hooks.create(type, nullptr),
                                                                   type.hooks.destroy);
  type.fields = describe_record(declaration.line, sample.get());
  if (type.identity == Identity::box) type.name = "congru.Box" + signature(type.fields);
  type.probe = declaration.probe();
  return register_type(std::move(type));
}

const NodeType& register_type(NodeType type) {
  const detail::ProcessLock lock;
  auto& types = registry().types;
  if (const auto found = types.find(type.name); found != types.end()) {
    const NodeType& known = found->second;
    if (same_cpp_type(known, type) && known.identity == type.identity && known.fields.size == type.fields.size &&
        signature(known.fields) == signature(type.fields)) {
      return known;
    }
    throw Error(fmt::format("node type '{}' is declared twice: as {} and as {}", type.name, declaration(known),
                            declaration(type)));
  }
  type.name_hash = hash_combine(detail::process_seed(), hash_value(type.name));
  std::string name = type.name;
  return types.emplace(std::move(name), std::move(type))->second;
}

bool detail::announce(std::string_view name, const NodeType& (*declare)()) {
  const detail::ProcessLock lock;
  registry().announced.emplace(name, declare);
  return true;
}

const NodeType* find_type(std::string_view name) {
  const detail::ProcessLock lock;
  const auto [begin, end] = registry().announced.equal_range(name.starts_with("congru.Box") ? "" : name);
  for (auto entry = begin; entry != end; ++entry) entry->second();
  const auto found = registry().types.find(name);
  return found == registry().types.end() ? nullptr : &found->second;
}

}  // namespace congru
