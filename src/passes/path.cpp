#include "passes/path.hpp"

#include "core/unsealed.hpp"

namespace congru::detail {
namespace {

std::vector<Path::Holder> holders_in(const Node& node) {
  std::vector<Path::Holder> holders;
  for (const Field& field : type_of(node).fields.parts) {
    Path::Holder holder{.field = &field, .earlier = static_cast<std::uint32_t>(holders.size())};
    const auto add = [&](Child /*child*/) { holders.push_back(holder); };
    if (field.type.kind != Kind::list || !field.type.holds_nodes) {
      each_child(field.type, at(&node, field), add);
      continue;
    }
    std::size_t index = 0;
    each_element(field.type, at(&node, field), [&](const void* element) {
      holder.index = index++;
      each_child(element_type(field.type), element, add);
    });
  }
  return holders;
}

}  // namespace

const Node* Path::visible(Depth depth) {
  const Frame& frame = (*this)[depth];
  return frame.role == Frame::Role::forward || type_of(*frame.node).identity == Identity::box ? nullptr : frame.node;
}

Depth Path::parent(Depth depth) {
  do {
    --depth;
  } while (depth != 0 && !visible(depth));
  return depth;
}

Path::Inherited& Path::inherited(const void* key) {
  for (const auto& [known, table] : inherited_) {
    if (known == key) return *table;
  }
  return *inherited_.emplace_back(key, std::make_unique<Inherited>()).second;
}

std::uint32_t Path::inherit(Inherited& table, Depth depth,
                            FunctionRef<void(Depth, Inherited::Entry&, std::uint32_t)> step) {
  if (table.by_depth.size() <= depth) table.by_depth.resize(depth + 1);
  Depth known = depth;
  while (known > 1 && table.by_depth[known].serial != (*this)[known].serial) --known;
  for (Depth next = known + 1; next <= depth; ++next) {
    step(next, table.by_depth[next], table.by_depth[next - 1].number);
    table.by_depth[next].serial = (*this)[next].serial;
  }
  return table.by_depth[depth].number;
}

Depth Path::enclosing(Depth depth, const NodeType& type) {
  return inherit(inherited(&type), depth, [&](Depth own, Inherited::Entry& entry, Depth outer) {
    const Node* above = visible(own - 1);
    entry.number = above && is_a(type_of(*above), type) ? own - 1 : outer;
  });
}

Path::Holder Path::holder(Depth depth) {
  const Depth above = parent(depth);
  if (above == 0) return {};
  if (holders_.size() <= above) holders_.resize(above + 1);
  const Frame& frame = (*this)[above];
  Holders& known = holders_[above];
  if (known.serial != frame.serial) known = {frame.serial, holders_in(*frame.node)};
  Holder found = known.by_child[(*this)[above + 1].first_result - frame.first_result];
  found.parent = above;
  return found;
}

std::uint32_t Path::inside(AnyEnvironment::Values& values, const Holder& holder, std::uint32_t outer) {
  const Frame& frame = (*this)[holder.parent];
  const std::span<Ref<>> done = results.from(frame.first_result).first(holder.earlier);
  std::vector<Ref<>> children(done.begin(), done.end());
  children.resize(holders_[holder.parent].by_child.size());
  // Half of a change may well fail the node's check, so that is not run.
  Unsealed draft = changed_draft(*frame.node, children, Null::is_unchanged);
  const Ref<> so_far = draft ? seal_unchecked(std::move(draft)) : ref_to(*frame.node);
  return values.inside(*so_far, holder.field->name, outer);
}

std::uint32_t Path::environment(Depth depth, const AnyEnvironment& environment) {
  Inherited& table = inherited(&environment);
  if (!table.values) table.values = environment.start();
  return inherit(table, depth, [&](Depth own, Inherited::Entry& entry, std::uint32_t outer) {
    const Node* above = visible(own - 1);
    if (!above || !environment.takes(type_of(*above))) return void(entry = {.number = outer});
    const Holder held = holder(own);
    const std::uint32_t parent_serial = (*this)[own - 1].serial;
    if (entry.parent_serial != parent_serial || entry.field != held.field)
      entry = {0, inside(*table.values, held, outer), parent_serial, held.field};
  });
}

const void* Path::value(const AnyEnvironment& environment, std::uint32_t number) {
  return inherited(&environment).values->at(number);
}

}  // namespace congru::detail
