// A FieldType's functions get a value but not its type, so each container and choice starts with a pointer to that.
// Nothing here points into itself, so a value may be moved by copying its bytes.
#include "core/generic_storage.hpp"

#include <algorithm>

namespace congru::detail {
namespace {

/// A small file must not ask for much memory by giving many values one huge alternative.
constexpr std::size_t largest_alternative = 4096;

std::size_t in_words(std::size_t size) { return (size + 7) / 8; }

struct Elements {
  static Elements& at(const void* value) { return *static_cast<Elements*>(const_cast<void*>(value)); }

  void* operator[](std::size_t index) { return reinterpret_cast<std::byte*>(words.data()) + index * type->size; }

  const FieldType* type;
  std::size_t count = 0;
  std::vector<std::uint64_t> words = {};
};

/// The held value follows it.
struct Alternative {
  static Alternative& at(const void* value) { return *static_cast<Alternative*>(const_cast<void*>(value)); }

  void* held() { return this + 1; }
  [[nodiscard]] const FieldType& held_type() const { return choice->parts[part].type; }

  const FieldType* choice;
  std::size_t part = 0;
};

void give_container_functions(FieldType& type) {
  type.size = sizeof(Elements);
  const FieldType& element = element_type(type);
  type.is_map = type.kind == Kind::unordered && element.kind == Kind::record && element.parts.size() == 2 &&
                element.parts[0].name.empty();
  type.contents = [](const void* value) {
    return Contents{Elements::at(value).words.data(), Elements::at(value).count};
  };
  type.reset = nullptr;
  type.edit = [](void* value, FieldType::Writer write) {
    for (std::size_t i = 0; i < Elements::at(value).count; ++i) write(Elements::at(value)[i]);
  };
  type.clear = [](void* value) {
    for (Elements& all = Elements::at(value); all.count != 0;) destroy_generic(*all.type, all[--all.count]);
  };
  type.append = [](void* value, FieldType::Writer write) {
    Elements& all = Elements::at(value);
    all.words.resize(in_words((all.count + 1) * all.type->size));
    construct_generic(*all.type, all[all.count]);
    write(all[all.count++]);
  };
}

void give_choice_functions(FieldType& type) {
  const std::size_t largest =
      std::ranges::max(type.parts, {}, [](const Field& part) { return part.type.size; }).type.size;
  if (largest > largest_alternative) fail("a variant in a Value's container has an alternative of over 4 KiB");
  type.size = sizeof(Alternative) + 8 * in_words(largest);
  type.contents = [](const void* value) {
    return Contents{Alternative::at(value).held(), Alternative::at(value).part};
  };
  type.emplace = [](void* value, std::size_t part) {
    Alternative& alternative = Alternative::at(value);
    destroy_generic(alternative.held_type(), alternative.held());
    alternative.part = part;
    construct_generic(alternative.held_type(), alternative.held());
    return alternative.held();
  };
}

}  // namespace

void give_storage(FieldType& layout) {
  for (Field& part : layout.parts) give_storage(part.type);
  if (is_text(layout.kind)) layout = {Kind::string, sizeof(String)};
  if (layout.kind == Kind::bytes) layout.size = sizeof(Bytes);
  if (layout.kind == Kind::ref) layout.size = sizeof(Ref<>);
  if (layout.kind == Kind::choice) give_choice_functions(layout);
  if (is_container(layout.kind)) give_container_functions(layout);
  if (layout.kind != Kind::record) return;
  layout.size = layout.parts.empty() ? 8 : 0;
  for (Field& part : layout.parts) part.offset = std::exchange(layout.size, layout.size + 8 * in_words(part.type.size));
}

void construct_generic(const FieldType& type, void* value) noexcept {
  if (is_scalar(type.kind)) std::memset(value, 0, type.size);
  if (type.kind == Kind::ref) new (value) Ref<>();
  if (type.kind == Kind::string) new (value) String();
  if (type.kind == Kind::bytes) new (value) Bytes();
  if (is_container(type.kind)) new (value) Elements{&element_type(type)};
  if (type.kind == Kind::choice) construct_generic(type.parts[0].type, (new (value) Alternative{&type})->held());
  if (type.kind != Kind::record) return;
  for (const Field& part : type.parts) construct_generic(part.type, at(value, part));
}

void destroy_generic(const FieldType& type, void* value) noexcept {
  if (type.kind == Kind::ref) std::destroy_at(static_cast<Ref<>*>(value));
  if (type.kind == Kind::string) std::destroy_at(static_cast<String*>(value));
  if (type.kind == Kind::bytes) std::destroy_at(static_cast<Bytes*>(value));
  if (type.kind == Kind::choice) destroy_generic(Alternative::at(value).held_type(), Alternative::at(value).held());
  if (is_container(type.kind)) {
    type.clear(value);
    std::destroy_at(&Elements::at(value));
  }
  if (type.kind != Kind::record) return;
  for (const Field& part : type.parts) destroy_generic(part.type, at(value, part));
}

void erase_generic(void* container, FunctionRef<bool(const void*)> removes) {
  Elements& all = Elements::at(container);
  std::vector<bool> is_removed(all.count);
  for (std::size_t i = 0; i < all.count; ++i) is_removed[i] = removes(all[i]);
  all.count = 0;
  for (std::size_t i = 0; i < is_removed.size(); ++i)
    is_removed[i] ? destroy_generic(*all.type, all[i]) : void(std::memmove(all[all.count++], all[i], all.type->size));
}

}  // namespace congru::detail
