#include <fmt/format.h>

#include <algorithm>
#include <congru/structure/print.hpp>

#include "structure/matching/fitting.hpp"

namespace congru {
namespace {

class PatternWriter {
 public:
  void write(const Pattern& pattern) {
    using Is = Pattern::Is;
    switch (pattern->is) {
      case Is::anything:
        text += '_';
        return;
      case Is::hole:
      case Is::rest:
        if (std::ranges::count(holes_, pattern.get()) == 0) holes_.push_back(pattern.get());
        text += fmt::format("?{}{}", std::ranges::find(holes_, pattern.get()) - holes_.begin(),
                            pattern->is == Is::rest ? "..." : "");
        return;
      case Is::literal:
        text += to_string(AnyView(*pattern->type, pattern->literal.get()), 80);
        return;
      case Is::node:
        if (pattern->node_type->identity == Identity::box) return write(pattern->parts[0]);
        if (pattern->is_in_order) text += "in_order(";
        return write_fields(pattern->node_type->name + '(', pattern, pattern->node_type->fields,
                            pattern->is_in_order ? "))" : ")");
      case Is::parts:
        if (pattern->type && pattern->type->kind == Kind::record)
          return write_fields("[", pattern, *pattern->type, "]");
        return write_all("[", pattern->parts, ", ", "]");
      case Is::through:
        return write_all("through(", pattern->parts, "", ")");
      case Is::only_use:
        return write_all("only_use(", pattern->parts, "", ")");
      case Is::maybe:
        return write_all("maybe(", std::span(pattern->parts).first(1), "", ")");
      case Is::either:
        return pattern->type ? write(pattern->parts[0]) : write_all("either(", pattern->parts, ", ", ")");
      case Is::entries:
        text += '{';
        for (std::size_t i = 0; i < pattern->parts.size(); i += 2)
          write_all(i == 0 ? "" : ", ", std::span(pattern->parts).subspan(i, 2), ": ", "");
        text += '}';
        return;
      case Is::computed:
        return write_arithmetic(pattern);
      case Is::view:  // Its node only wraps what the pattern's author wrote.
        return write(pattern->parts[0]->parts[0]);
      case Is::alternative:
      case Is::both:
        return write_all("", pattern->parts, " as ", "");
    }
  }

  std::string text;

 private:
  void write_all(std::string_view open, std::span<const Pattern> parts, std::string_view between,
                 std::string_view close) {
    text += open;
    for (const Pattern& part : parts) {
      if (&part != parts.data()) text += between;
      write(part);
    }
    text += close;
  }

  void write_fields(std::string_view open, const Pattern& pattern, const FieldType& record, std::string_view close) {
    std::vector<Pattern> fields;
    for (const std::size_t index : detail::struct_order(record)) fields.push_back(pattern->parts[index]);
    while (!fields.empty() && fields.back().is_anything()) fields.pop_back();
    write_all(open, fields, ", ", close);
  }

  void write_arithmetic(const Pattern& pattern) {
    constexpr std::string_view signs[] = {"+",     "-",        "*", "/",  "%", "/",  "//", "mod", "<<", ">>",
                                          "least", "greatest", "-", "==", "<", "<=", "&&", "||",  "!"};
    const std::string sign(signs[static_cast<std::size_t>(pattern->operation)]);
    pattern->parts.size() == 1 ? write_all(sign, pattern->parts, "", "")
                               : write_all("(", pattern->parts, ' ' + sign + ' ', ")");
  }

  std::vector<const void*> holes_;
};

}  // namespace

std::string to_string(const Pattern& pattern) {
  PatternWriter writer;
  writer.write(pattern);
  return std::move(writer.text);
}

}  // namespace congru
