// Patterns as data. <congru/passes.hpp> brings them in, and <congru/congru.hpp> does not.
#pragma once

#include <congru/containers/array.hpp>
#include <congru/core/stack.hpp>
#include <congru/reflect/view.hpp>
#include <functional>
#include <optional>

namespace congru {

class Match;

/// What a node or a field must be like. It is immutable, copies in O(1), and may be used from many threads.
class Pattern {
 public:
  enum class Is : std::uint8_t {
    anything,
    hole,         ///< For a value of `type`. If that is null, for a node of `node_type`, or of any.
    rest,         ///< For any number of a list's elements, each as its one part.
    literal,      ///< A value of `type`.
    node,         ///< Its parts follow the `parts` of `node_type`'s fields, and then the `derived` ones.
    parts,        ///< A list's elements, or a plain struct's fields.
    alternative,  ///< A choice that holds its one part, at that `index`.
    through,
    both,     ///< What each of its two parts matches.
    either,   ///< With a `type`, its parts are one pattern in each of the layouts that a `Value` may hold it in.
    maybe,    ///< In a field, a second part is the value that stands for none.
    entries,  ///< A key, and then its value, for each entry of a map.
    only_use,
    view,      ///< Its one part, a `node`, matches what `view` makes of the term.
    computed,  ///< An `operation` on its parts, which gives a value of `type`.
  };
  enum class Operation : std::uint8_t {
    add,
    subtract,
    multiply,
    divide,  ///< It and `remainder` round as C++ does, and the next three as Python does.
    remainder,
    true_divide,
    floor_divide,
    modulo,
    shift_left,
    shift_right,
    least,
    greatest,
    negate,
    equal,
    less,
    less_equal,
    logical_and,
    logical_or,
    logical_not,
  };
  /// The nodes that patterns with a `finish` have matched.
  using Matched = std::span<const Node* const>;
  struct Data {
    Is is = Is::anything;
    const NodeType* node_type = nullptr;
    const FieldType* type = nullptr;
    std::shared_ptr<const void> literal = {};
    std::size_t index = 0;
    std::vector<Pattern> parts = {};
    std::size_t size = 1;  ///< Counted as a tree.
    std::size_t depth = 1;
    Operation operation = {};
    bool is_in_order = false;   ///< A `node` whose operands are matched as they are stored.
    bool is_one_value = false;  ///< A `node` that is its own hole, wherever else it stands.
    /// Null if the node does not match.
    std::function<Ref<>(const Node&)> view = {};
    /// For a `node` in a replacement: makes the term from what filling it gives, or declines with null. May be empty.
    std::function<Ref<>(const Node& filled, Matched matched)> finish = {};
    /// For a `node` with a `finish`, in a rule's pattern: whether the rule must decline that replacement. May be null.
    bool (*veto)(const Match& match, Matched matched, const Node& replacement) = nullptr;
  };
  static constexpr std::size_t largest = 10'000;
  static constexpr std::size_t deepest = 500;

  Pattern() noexcept = default;
  explicit Pattern(Data data);
  /// Any value that can be a field stands for itself. A term stands for what is structurally equal.
  template <class T>
    requires(!std::derived_from<T, Pattern> && !std::is_same_v<T, Data>)
  Pattern(const T& value) : Pattern(literal(value)) {}

  /// A hole is known by this address.
  [[nodiscard]] const Data* get() const noexcept { return data_ ? data_.get() : &nothing_asked(); }
  const Data* operator->() const noexcept { return get(); }
  [[nodiscard]] bool is_anything() const noexcept { return !data_; }

  /// What matches both. A hole on either side takes it.
  [[nodiscard]] friend Pattern operator&(const Pattern& a, const Pattern& b) { return both(a, b); }

 private:
  static Pattern both(const Pattern& a, const Pattern& b);
  template <class T>
  static Data literal(const T& value) {
    using Held = std::conditional_t<detail::is_ref<T> || std::is_null_pointer_v<T>, Ref<>,
                                    std::conditional_t<detail::TextLike<T>, String, T>>;
    return {.is = Is::literal, .type = &field_type<Held>(), .literal = std::make_shared<const Held>(value)};
  }
  static const Data& nothing_asked() noexcept;

  std::shared_ptr<const Data> data_;
};

inline const Pattern anything;

/// Such as `calc.Mul(?0, calc.Num(1.0))`.
[[nodiscard]] std::string to_string(const Pattern& pattern);

/// A node of that type, with fields in the order of its struct. Those that are left out match anything.
/// An abstract base takes no fields. A part that cannot match its field is an error.
[[nodiscard]] Pattern pattern(const NodeType& type, std::span<const Pattern> fields = {});

template <class T, class... Fields>
[[nodiscard]] Pattern pattern(const Fields&... fields) {
  static_assert(std::is_base_of_v<Node, T>,
                "congru: pattern<T> is for a node; for a plain struct, write elements(...)");
  return pattern(detail::class_of<T>(), std::initializer_list<Pattern>{Pattern(fields)...});
}

/// A list's elements, among which may be `Rest`s. It also takes the fields of a plain struct or a tuple.
template <class... Elements>
[[nodiscard]] Pattern elements(const Elements&... parts) {
  return Pattern(Pattern::Data{.is = Pattern::Is::parts, .parts = {Pattern(parts)...}});
}

/// Where a variable stands that is `assigned` a term outside the match, it matches that term in its place.
[[nodiscard]] Pattern through(const Pattern& node);

/// What one of the alternatives matches. They are tried in order, and a hole of the others takes nothing.
template <class... Alternatives>
[[nodiscard]] Pattern either(const Alternatives&... alternatives) {
  static_assert(sizeof...(Alternatives) >= 1, "congru: either needs an alternative");
  return Pattern(Pattern::Data{.is = Pattern::Is::either, .parts = {Pattern(alternatives)...}});
}

/// An element, an entry or a field that may be absent. In a replacement, it is absent if a hole in it took nothing.
[[nodiscard]] Pattern maybe(const Pattern& part);

/// A map that has those keys, with those values. It may have others.
[[nodiscard]] Pattern entries(const std::vector<std::pair<Pattern, Pattern>>& listed);

/// A node that has one reader. It needs `Rules` or a `Cursor`.
[[nodiscard]] Pattern only_use(const Pattern& node);

/// The same node, with its commutative operands in the order in which they are stored.
[[nodiscard]] Pattern in_order(const Pattern& node);

namespace detail {

template <class T>
Pattern::Data hole_for() {
  static_assert(!is_ref<T>, "congru: a hole for a node is Hole<T>, not Hole<Ref<T>>");
  if constexpr (std::is_base_of_v<Node, T>) {
    if constexpr (std::is_same_v<T, Node>)
      return {.is = Pattern::Is::hole};
    else
      return {.is = Pattern::Is::hole, .node_type = &class_of<T>()};
  } else {
    return {.is = Pattern::Is::hole, .type = &field_type<T>()};
  }
}

template <class T>
using Filling = std::conditional_t<std::is_base_of_v<Node, T>, Ref<T>, T>;

}  // namespace detail

/// Takes a node of type `T`, never null, or a plain field of that type. In several places, it must take equal ones.
template <class T = Node>
struct Hole : Pattern {
  Hole() : Pattern(detail::hole_for<T>()) {}
  /// This hole, for what also matches `shape`.
  [[nodiscard]] Pattern as(const Pattern& shape) const { return *this & shape; }
};

/// Takes any number of a list's elements. The shortest run is tried first.
template <class T = Node>
struct Rest : Pattern {
  Rest() : Pattern(Data{.is = Is::rest, .parts = {Hole<T>()}}) {}
};

namespace detail {

class AnyEnvironment;

/// What a hole or a wildcard took.
struct Capture {
  enum class Is : std::uint8_t {
    taken,
    nothing,   ///< The hole is in a part that did not match.
    finished,  ///< By a node pattern with a `finish`.
    shared,    ///< By a shared part of a term with wildcards.
  };

  const void* hole;
  const FieldType* type;  ///< Null for a node.
  const void* data;       ///< The node, the value, or a run of elements. Null for elements that are `scattered`.
  std::uint32_t binding;
  std::uint32_t count = 1;
  std::uint32_t first_scattered = 0;
  Is is = Is::taken;
};

/// What a pass can tell a match about its place.
class Surroundings {
 public:
  /// What a variable is `assigned`, or null.
  virtual const Node* definition(const Node& variable) = 0;
  virtual std::size_t uses(const Node& node) = 0;
  virtual const void* environment(const AnyEnvironment& environment) = 0;

 protected:
  ~Surroundings() = default;
};

struct Captured {
  [[nodiscard]] const Capture& of(const Pattern& hole) const;
  [[nodiscard]] std::vector<const Node*> matched() const;
  [[nodiscard]] AnyView element(const Capture& rest, std::size_t index) const;
  /// It is an error outside a pass.
  [[nodiscard]] Surroundings& place() const;

  const Node* root = nullptr;                         ///< For a rule with several, a box of them.
  decltype(Pattern::Data::veto) veto = nullptr;       ///< Of the patterns that have `matched`.
  const FunctionRef<const Node&()>* whole = nullptr;  ///< Makes the real root, if `root` has only part of a list.
  Surroundings* surroundings = nullptr;
  Ref<> held;               ///< The root, for a match that is returned.
  std::vector<Ref<>> made;  ///< Views, into which captures may point.
  Stack<Capture, 8> captures;
  Stack<const void*, 4> scattered;
  Stack<const Node*, 4> bound;  ///< The variables whose scopes the match went into.
};

/// The roots of a rule with several, or their replacements, are matched and made as one node. Null if there are none.
Ref<> box_of_roots(Array<Ref<>> roots);
/// Empty unless it is such a box.
std::span<const Ref<>> roots_in(const Node& node);

Captured& captured_by(Match& match);
const Captured& captured_by(const Match& match);

}  // namespace detail

/// One way in which a pattern matches. It points into the term.
class Match {
 public:
  Match() noexcept {}  // NOLINT(modernize-use-equals-default): that could zero the storage.

  /// Whether the hole took something. One in an `either` or a `maybe` need not.
  [[nodiscard]] bool has(const Pattern& hole) const { return captured_.of(hole).is != detail::Capture::Is::nothing; }
  /// A hole that is not in the pattern is an error. If it took nothing, a node is null, and a plain value an error.
  template <class T>
  [[nodiscard]] detail::Filling<T> operator[](const Hole<T>& hole) const {
    const detail::Capture& capture = captured_.of(hole);
    if constexpr (std::is_base_of_v<Node, T>) {
      return capture.data ? ref_to(static_cast<const T&>(detail::view_as<Node>(capture.data))) : nullptr;
    } else {
      if (!capture.data) detail::fail("that hole took nothing; ask has() first");
      return read<T>({*capture.type, capture.data});
    }
  }
  template <class T>
  [[nodiscard]] Array<detail::Filling<T>> operator[](const Rest<T>& rest) const {
    const detail::Capture& capture = captured_.of(rest);
    Array<detail::Filling<T>> taken;
    taken.reserve(capture.count);
    for (std::size_t i = 0; i < capture.count; ++i)
      taken.push_back(read<detail::Filling<T>>(captured_.element(capture, i)));
    return taken;
  }

  /// For holes whose types are known only at run time: the node that one took, or else its value; and a rest's
  /// elements.
  [[nodiscard]] const Node* node(const Pattern& hole) const {
    const detail::Capture& capture = captured_.of(hole);
    return capture.type ? nullptr : static_cast<const Node*>(capture.data);
  }
  [[nodiscard]] std::vector<AnyView> values(const Pattern& hole_or_rest) const;

  /// The node that the whole pattern matched. Of several, the first.
  [[nodiscard]] const Node& root() const;
  [[nodiscard]] Array<Ref<>> roots() const;
  /// The term that a pattern stands for, with its holes filled. Fields that it leaves out keep their defaults. Null if
  /// arithmetic in it has no result that fits.
  [[nodiscard]] Ref<> fill(const Pattern& shape) const;
  /// Whether a condition on numeric holes is true. It is not if its arithmetic has no result.
  [[nodiscard]] bool holds(const Pattern& condition) const;

  /// In a rule, or from `Cursor::match`: as the Cursor's `uses`, of a node or of what a hole took; and its
  /// `environment`.
  [[nodiscard]] std::size_t uses(const Pattern& hole) const;
  [[nodiscard]] std::size_t uses(const std::derived_from<Node> auto& node) const {
    return captured_.place().uses(node);
  }
  template <class E>
  [[nodiscard]] const typename E::Value& environment(const E& environment) const {
    return *static_cast<const typename E::Value*>(captured_.place().environment(environment));
  }

 private:
  friend detail::Captured& detail::captured_by(Match& match);
  friend const detail::Captured& detail::captured_by(const Match& match);

  template <class T>
  static T read(AnyView value) {
    if constexpr (std::is_arithmetic_v<T> || std::is_enum_v<T>) {
      if (value.type->size == sizeof(T)) return detail::view_as<T>(value.data);
    }
    return reflect::View(value).as<T>();
  }

  detail::Captured captured_;
};

namespace detail {

inline Captured& captured_by(Match& match) { return match.captured_; }
inline const Captured& captured_by(const Match& match) { return match.captured_; }

using Accept = FunctionRef<bool(const Match&)>;

/// Fills `match` with each way in turn, until `accept`, which may be null, holds.
bool find_match(const Pattern& pattern, const Node& node, Match& match, const Accept* accept);

std::optional<Match> held_match(const Pattern& pattern, const Node& node, const Accept* accept);

inline bool may_match(const Pattern& pattern, const Node& node) {
  return pattern->is != Pattern::Is::node || is_a(type_of(node), *pattern->node_type);
}

}  // namespace detail

/// The first way in which a term matches, and for which the guard holds: a condition, or a function of the match. The
/// result holds the term.
template <class T, class... Guard>
[[nodiscard]] std::optional<Match> match(const std::derived_from<Pattern> auto& pattern, const Ref<T>& term,
                                         const Guard&... guard) {
  static_assert(sizeof...(Guard) <= 1, "congru: match takes one guard");
  if (!term || !detail::may_match(pattern, *term)) return {};
  if constexpr (sizeof...(Guard) == 1 && (std::derived_from<Guard, Pattern> && ...)) {
    return match(pattern, term, [&](const Match& found) { return found.holds(guard...); });
  } else {
    const std::optional<detail::Accept> accept{guard...};
    return detail::held_match(pattern, *term, accept ? &*accept : nullptr);
  }
}

}  // namespace congru
