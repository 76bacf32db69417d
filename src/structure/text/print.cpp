#include <fmt/ranges.h>

#include <congru/reflect/detail/agenda.hpp>
#include <congru/reflect/detail/memo.hpp>
#include <congru/structure/print.hpp>

#include "core/text_buffer.hpp"
#include "structure/text/layout.hpp"

namespace congru {
namespace detail {
namespace {

class Printer : public Layout<Printer> {
 public:
  std::string run(AnyView root, std::size_t limit) {
    limit_ = limit;
    if (limit == std::string::npos) find_shared(root);
    lay_out(*root.type, root.data);
    defer_text();
    for (Task task{}; text_.size() <= limit && agenda_.next(task);) {
      if (task.node) write(*task.node);
      if (!task.node) text_ += waiting_.view().substr(task.start, task.size);
    }
    const std::string_view text = text_.view();
    if (text.size() <= limit) return std::string(text);
    while (limit != 0 && (text[limit] & 0xC0) == 0x80) --limit;  // Not in the middle of a character.
    return std::string(text.substr(0, limit)) + "...";
  }

  void write(std::string_view piece) { (agenda_.is_behind() ? waiting_ : text_) += piece; }
  void write(char piece) { (agenda_.is_behind() ? waiting_ : text_) += piece; }

  void write(const Node& node) {
    if (!agenda_.may_call()) {
      defer_text();
      return agenda_.defer({&node});
    }
    if (text_.size() > limit_ || !write_number_of(node)) return;
    {
      const Agenda<Task>::Call call(agenda_);
      lay_out(node);
    }
    if (agenda_.is_behind()) defer_text();
  }

 private:
  /// A node, or else a part of `waiting_`.
  struct Task {
    const Node* node;
    std::size_t start = 0;
    std::size_t size = 0;
  };
  static constexpr std::size_t unshared = 0;
  static constexpr std::size_t unnumbered = 1;
  static constexpr std::size_t first_number = 2;

  void defer_text() {
    if (deferred_ != waiting_.size()) agenda_.defer({nullptr, deferred_, waiting_.size() - deferred_});
    deferred_ = waiting_.size();
  }

  /// Returns whether the node's own text follows.
  bool write_number_of(const Node& node) {
    const bool is_distinct = type_of(node).identity == Identity::distinct;
    std::size_t* state = is_distinct ? &states_[&node] : states_.lookup(&node);
    if (!state || (*state == unshared && !is_distinct)) return true;
    const bool is_new = *state < first_number;
    if (is_new) *state = first_number + numbered_++;
    const fmt::format_int number(*state - first_number);
    text_ += '%';
    text_ += std::string_view(number.data(), number.size());
    if (is_new) text_ += '=';
    return is_new;
  }

  /// Marks the nodes that more than one field of the term holds.
  void find_shared(AnyView root) {
    Stack<const Node*> pending;
    const auto reach = [&](Child child) {
      if (child.may_recur()) {
        const auto [state, is_new] = states_.enter(child.node);
        state = is_new ? unshared : unnumbered;
        if (!is_new) return;
      }
      if (type_of(*child.node).fields.holds_nodes) pending.push(child.node);
    };
    each_child(*root.type, root.data, reach);
    while (!pending.empty()) {
      const Node* node = pending.back();
      pending.pop();
      each_child(*node, reach);
    }
  }

  std::size_t limit_ = 0;
  Agenda<Task> agenda_;
  TextBuffer text_;
  TextBuffer waiting_;  // Text that comes after a deferred node.
  std::size_t deferred_ = 0;
  Memo<const Node*, std::size_t> states_;
  std::size_t numbered_ = 0;
};

}  // namespace

std::string leaf_text(const FieldType& type, const void* value) {
  constexpr std::size_t shown_bytes = 32;
  if (type.label) return printable(type.label(value));
  if (is_text(type.kind)) return quote(text_of(type, value));
  if (type.kind == Kind::boolean) return scalar_bits(type, value) != 0 ? "true" : "false";
  if (type.kind == Kind::floating)
    return type.size == sizeof(float) ? float_text(view_as<float>(value)) : float_text(view_as<double>(value));
  const auto& payload = view_as<Bytes>(value);
  const std::span bytes(reinterpret_cast<const std::uint8_t*>(payload.data()), payload.size());
  if (bytes.size() <= shown_bytes) return fmt::format("<{:02x}>", fmt::join(bytes, ""));
  return fmt::format("<{:02x}... {} bytes>", fmt::join(bytes.first(shown_bytes), ""), bytes.size());
}

std::string brief_text(AnyView value) {
  constexpr std::size_t shown_length = 100;
  Printer printer;
  printer.is_brief = true;
  return printer.run(value, shown_length);
}

}  // namespace detail

std::string to_string(AnyView root, std::size_t limit) {
  detail::Printer printer;
  return printer.run(root, limit);
}

}  // namespace congru
