#include <congru/attr/attr.hpp>

namespace congru {
namespace {

/// A Dialect may also be in the table because loaded IR mentions it. This node marks one as registered.
struct Registration : Node {
  String name;
  CONGRU_NODE("congru.DialectRegistration", name);
};

}  // namespace

Ref<Dialect> Dialect::get(Context& context, std::string_view name) {
  Ref<Dialect> dialect = context.pin(context.make<Dialect>(BorrowedString(name)));
  context.pin(context.make<Registration>(dialect->name));
  return dialect;
}

Ref<Dialect> Dialect::find(const Context& context, std::string_view name) {
  return context.find<Registration>(BorrowedString(name)) ? context.find<Dialect>(BorrowedString(name)) : nullptr;
}

Ref<Dialect> StringAttr::dialect(const Context& context) const {
  const std::string_view text = value;
  for (std::size_t dot = text.rfind('.'); dot != std::string_view::npos && dot != 0; dot = text.rfind('.', dot - 1)) {
    if (Ref<Dialect> found = Dialect::find(context, text.substr(0, dot))) return found;
  }
  return nullptr;
}

}  // namespace congru

CONGRU_DETAIL_ATTR_NODES(CONGRU_COMPILE_NODE)
