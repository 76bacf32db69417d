// What a pattern is compiled to. An instruction reads the value at a *place*, which is an offset from the address in a
// register, and either fails or goes on. `?a * ?b - ?a` becomes:
//
//     node     r0      Sub -> r2        element  r4     -> r7
//     node     r2.lhs  Mul -> r3        capture  r7     ?b
//     list     r3.lhs, rhs -> r4        capture  r2.rhs ?a
//     element  r4          -> r5
//     capture  r5      ?a
//
// Each instruction writes only registers of its own, so going back to an earlier choice has none to restore.
#pragma once

#include <atomic>
#include <congru/structure/pattern.hpp>

namespace congru::detail {

using Register = std::uint32_t;

struct Instruction {
  enum class Op : std::uint8_t {
    node,     ///< Checks a handle's node against the type that is `subject`. `to` gets the node.
    equal,    ///< Compares a value with the literal that is `subject`.
    capture,  ///< Gives a value to the hole that is `subject`, or compares it with what that has. `to` is the hole's.
    descend,  ///< `to` gets the address of something in a value, or that stands for it.
    fork,     ///< Goes on, and at `target` if that fails.
    jump,
    list,     ///< Checks a list's length. `to` and the next two registers describe it for its elements.
    element,  ///< `from` is a list's. `to` gets an address, and the next register how many elements are then taken.
    scope,
  };
  /// Which kind of its operation it is.
  enum class Mode : std::uint8_t {
    plain,
    // node
    derived,
    // capture
    first,  ///< A node, by a hole that no earlier instruction has.
    wildcard,
    finished,
    shared,
    absent,  ///< The hole takes nothing, if the address in `from` is null.
    // descend
    alternative,
    entry,
    no_entry,
    through,
    only_use,
    view,
    wildcard_test,
    same_node,
    // list
    unordered,
    unordered_if_commuting,  ///< `subject` is the record of the node in `from`.
    // element
    optional,
    ground,  ///< It has no wildcards, and one `equal` follows it.
    rest,    ///< `subject` is the Rest.
    end,     ///< `target` is the list's first element.
    // scope
    open,
    open_recursive,
    define,           ///< The variables of a field, for which `subject` is the pattern.
    define_variable,  ///< One, for which `subject` stands in a term with wildcards.
    hide,
    close,
  };

  Op op;
  Mode mode = Mode::plain;
  bool is_defining = false;  ///< It stands in a scope, where what it takes whole may define variables.
  bool is_in_term = false;   ///< It comes from a term with wildcards, and not from a Pattern's parts.
  Register from = 0;
  std::uint32_t offset = 0;
  Register to = 0;
  std::uint32_t target = 0;  ///< For an element, the instruction after all of its own.
  Register previous = 0;     ///< For an element: it has how many were taken before this one.
  Register hole = 0;         ///< For a rest, as `to` is for a capture.
  /// The bounds of a list's length; or of what a rest must leave for later elements. An alternative's index.
  std::uint32_t least = 0, most = 0;
  std::int32_t stride = 0;          ///< From one element to the next.
  const FieldType* type = nullptr;  ///< Of the value. Null for a commutative pair.
  const void* subject = nullptr;
};

struct Program {
  /// What an instruction was made for.
  struct Source {
    std::string path;  ///< From the root to its place.
    const Pattern::Data* part = nullptr;
  };

  static constexpr Register root = 0;  ///< It has the address of the root's handle.
  static constexpr Register zero = 1;
  static constexpr std::uint32_t unbounded = ~std::uint32_t{0};

  Stack<Instruction, 12> code;
  Register registers = 2;
  std::vector<std::pair<const Pattern::Data*, Register>> optional_holes;  ///< Those in a part that need not match.
  std::vector<Source> sources;  ///< For each instruction, if they were asked for.
};

enum class Sources : bool { no, yes };

/// The program points into the pattern, or the term.
void compile(const Pattern& pattern, Program& program, Sources sources = Sources::no);
void compile(const Node* const& term, Program& program);

/// What every `Pattern` holds. It is compiled when it is first matched, or added to a rule.
struct CompiledPattern : Pattern::Data {
  explicit CompiledPattern(Pattern::Data data) : Pattern::Data(std::move(data)) {}
  CompiledPattern(const CompiledPattern&) = delete;
  CompiledPattern& operator=(const CompiledPattern&) = delete;
  ~CompiledPattern() { delete program.load(); }

  mutable std::atomic<const Program*> program = nullptr;
};

const Program& compile_once(const Pattern& pattern);

inline const Program& program_of(const Pattern& pattern) {
  const Program* known = static_cast<const CompiledPattern*>(pattern.get())->program.load(std::memory_order_acquire);
  return known ? *known : compile_once(pattern);
}

}  // namespace congru::detail
