// The encoding is specified in docs/formats.md. Stored fingerprints depend on every byte of it.
#include <fmt/ranges.h>

#include <congru/core/interrupt.hpp>
#include <congru/reflect/fold.hpp>
#include <congru/structure/equal.hpp>
#include <congru/structure/fingerprint.hpp>
#include <congru/structure/print.hpp>

#include "structure/scopes/scoped_fold.hpp"
#include "structure/stored/appearances.hpp"
#include "structure/stored/sha256.hpp"

namespace congru {
namespace detail {
namespace {

bool may_hold_payloads(const FieldType& type) { return type.kind == Kind::bytes || !type.parts.empty(); }

/// What must be known of the whole term before any of it is encoded.
class Survey {
 public:
  Survey(AnyView root, const Array<Ref<>>& variables, TensorContents contents) : contents(contents) {
    const auto needs_no_look = [](const Node& node) {
      const Summary& summary = summary_of(node);
      const bool is_known = !summary.has_payload && summary.height != Summary::tall;
      return is_known ? std::optional<std::uint32_t>(summary.height) : std::nullopt;
    };
    const auto combine = [&](const Node& node, std::span<std::uint32_t> children) { return measure(node, children); };
    auto fold = folder<std::uint32_t>(needs_no_look, combine);
    for (const AnyView value : {AnyView(variables), root}) {
      has_distinct |= summarize(*value.type, value.data).has_distinct;
      fold.run(value);
    }
    add_payloads(*root.type, root.data);
    payloads.compute();
  }

  [[nodiscard]] bool counts(const Field& field) const {
    if (field.is_implied) return false;
    return field.role != Role::ignored && (field.role != Role::contents || contents == TensorContents::included);
  }

  TensorContents contents;
  bool has_distinct = false;
  PayloadDigests payloads;

  /// How many binding nodes nest in one, itself included. Unlike a depth, this does not depend on where
  /// the node stands, so a shared node has one digest.
  [[nodiscard]] std::uint64_t height(const Node& binder) const {
    return summary_of(binder).height == Summary::tall ? *tall_heights_.lookup(&binder) : summary_of(binder).height;
  }

 private:
  std::uint32_t measure(const Node& node, std::span<std::uint32_t> children) {
    if (summary_of(node).has_payload) add_payloads(type_of(node).fields, &node);
    std::uint32_t height = 0;
    auto child = children.begin();
    each_step(node, [&](const Step& step) {
      if (step.is == Step::Is::child || step.is == Step::Is::definition) height = std::max(height, *child);
      if (step.child.node) ++child;
    });
    if (summary_of(node).binds && ++height >= Summary::tall) tall_heights_[&node] = height;
    return height;
  }

  void add_payloads(const FieldType& type, const void* value) {
    if (type.kind == Kind::bytes) return payloads.add(view_as<Bytes>(value));
    if (type.kind == Kind::record) {
      for (const Field& field : type.parts) {
        if (counts(field)) add_payloads(field.type, at(value, field));
      }
    } else if (type.kind == Kind::choice || (is_container(type.kind) && may_hold_payloads(element_type(type)))) {
      each_part(type, value, [&](const FieldType& part, const void* address) { add_payloads(part, address); });
    }
  }

  Memo<const Node*, std::uint32_t> tall_heights_;
};

/// One pass over the term. The first sees all distinct nodes as number zero, which fixes an order for
/// commutative operands. Numbers follow that order, and a second pass uses them.
class Encoder {
 public:
  struct Result {
    Digest digest{};
    std::uint32_t appearance = 0;  // Zero if no distinct node is in it.
  };
  static constexpr bool visits_ignored = false;
  static constexpr bool skips_plain_data = false;

  Encoder(const Survey& survey, Map<const Node*, std::uint64_t> numbers)
      : survey_(survey), numbers_(std::move(numbers)) {
    if (survey.has_distinct) appearances.emplace_back();
  }

  Digest encode_root(AnyView root, const Array<Ref<>>& variables) {
    std::vector<Result> results = fold_in_scopes(*this, root, variables);
    begin(results);
    static_assert(Fingerprint::version == 1);
    add_text("congru fingerprint 1");
    add_word(survey_.contents == TensorContents::included ? 1 : 0);
    add_word(variables.size());
    for (std::size_t i = 0; i < variables.size(); ++i) add_child();
    add(*root.type, root.data);
    if (survey_.has_distinct) appearances.push_back({0, order_});
    return sha256_padding(text_);
  }

  static std::optional<Result> shortcut(const Node& node, const Scopes& scopes) {
    if (!is_variable(node)) return std::nullopt;
    const std::uint64_t binding = scopes.binding(node);
    if (binding == 0) {
      throw Error(fmt::format("fingerprint: the free variable {} is not listed", to_string(ref_to(node), 80)));
    }
    Result result;
    std::memcpy(result.digest.data(), &binding, sizeof binding);
    return result;
  }

  Result combine(const Node& node, std::span<Result> children) {
    const NodeType& type = type_of(node);
    pulse_.step();
    if (type.hooks.is_implicit && type.hooks.is_implicit(node)) {
      if (children.size() != 1) throw Error(fmt::format("fingerprint: an implicit {} needs one child", type.name));
      return children[0];
    }
    const bool is_distinct = type.identity == Identity::distinct;
    begin(children);
    add_text(type.name);
    is_in_box_ = type.identity == Identity::box;
    if (is_distinct) add_word(numbers_.get(&node).value_or(0));
    add_fields(type.fields, &node);
    Result result{sha256_padding(text_)};
    if (is_distinct || !order_.empty())
      result.appearance = appear({label_of(result.digest), order_, is_distinct ? &node : nullptr});
    return result;
  }

  Bound<Result> declare(const Declaration& declaration, std::span<Result> children, const Scopes& /*scopes*/) {
    const std::uint64_t height = declaration.owner ? survey_.height(*declaration.owner) : 0;
    return {combine(declaration.variable, children), height << 32U | (declaration.index + 1)};
  }

  std::vector<Appearance> appearances;

 private:
  /// One of several encodings whose order does not count.
  struct Piece {
    std::size_t text_start, text_end;
    std::size_t order_start, order_end;
  };

  static std::uint64_t label_of(const Digest& digest) { return std::bit_cast<std::array<std::uint64_t, 4>>(digest)[0]; }

  std::uint32_t appear(Appearance appearance) {
    appearances.push_back(std::move(appearance));
    return static_cast<std::uint32_t>(appearances.size() - 1);
  }

  /// Adds the appearances of pieces that have one text.
  void add_alike(std::span<const Piece> pieces, std::string_view text, std::span<const std::uint32_t> order) {
    const auto order_of = [&](const Piece& piece) {
      return order.subspan(piece.order_start, piece.order_end - piece.order_start);
    };
    if (pieces.size() == 1 || order_of(pieces[0]).empty())
      return void(std::ranges::copy(order_of(pieces[0]), std::back_inserter(order_)));
    const std::uint64_t label = label_of(sha256(text.data(), text.size()));
    Appearance tie{.label = label + 1, .is_tie = true};
    for (const Piece& piece : pieces)
      tie.children.push_back(appear({label, {order_of(piece).begin(), order_of(piece).end()}}));
    order_.push_back(appear(std::move(tie)));
  }

  void begin(std::span<Result> children) {
    text_.cut_to(0);
    order_.clear();
    is_in_box_ = false;
    next_child_ = children.data();
  }

  void add_word(std::uint64_t word) { std::memcpy(text_.extend(sizeof word), &word, sizeof word); }
  void add_tagged(char tag, std::uint64_t word) {
    text_ += tag;
    add_word(word);
  }
  void add_text(std::string_view text) {
    add_tagged('s', text.size());
    text_ += text;
  }
  void add_digest(const Digest& digest) { std::memcpy(text_.extend(digest.size()), digest.data(), digest.size()); }

  void add_child() {
    const Result& child = *next_child_++;
    text_ += 'r';
    add_digest(child.digest);
    if (child.appearance != 0) order_.push_back(child.appearance);
  }

  void add_handle(const void* handle) { node_at(handle) ? add_child() : text_ += 'n'; }

  void add_sorted(const FieldType& type, std::span<const void* const> elements) {
    add_tagged('m', elements.size());
    const std::size_t first_piece = pieces_.size();
    const std::size_t text_start = text_.size();
    const std::size_t order_start = order_.size();
    for (const void* element : elements) {
      const Piece start{text_.size() - text_start, 0, order_.size() - order_start, 0};
      add(type, element);
      pieces_.push_back({start.text_start, text_.size() - text_start, start.order_start, order_.size() - order_start});
    }
    unsorted_.assign(text_.view().substr(text_start));
    const std::vector<std::uint32_t> order(order_.begin() + static_cast<std::ptrdiff_t>(order_start), order_.end());
    text_.cut_to(text_start);
    order_.resize(order_start);

    const std::span<Piece> pieces = std::span(pieces_).subspan(first_piece);
    const auto text_of = [&](const Piece& piece) {
      return std::string_view(unsorted_).substr(piece.text_start, piece.text_end - piece.text_start);
    };
    std::ranges::sort(pieces, {}, [&](const Piece& piece) { return std::pair(text_of(piece), piece.text_start); });
    for (const Piece& piece : pieces) text_ += text_of(piece);
    for (auto run = pieces.begin(); !order.empty() && run != pieces.end();) {
      const std::string_view text = text_of(*run);
      const auto end = std::find_if(run + 1, pieces.end(), [&](const Piece& piece) { return text_of(piece) != text; });
      add_alike({std::exchange(run, end), end}, text, order);
    }
    pieces_.resize(first_piece);
  }

  /// Returns false, having passed over them, if they hold their defaults.
  bool begin_added(const FieldType& record, const void* value, std::span<const Field> fields) {
    if (is_in_box_) return true;
    const bool are_defaults = std::ranges::all_of(fields, [&](const Field& field) {
      return structural_equal(AnyView(field.type, at(value, field)), {field.type, at(record.defaults.get(), field)},
                              {});
    });
    if (!are_defaults) {
      text_ += 'a';
      add_text(fields[0].name);
      return true;
    }
    for (const Field& field : fields) {
      each_step({field.type, at(value, field)}, [&](const Step& step) {
        next_child_ += step.child.node && step.is != Step::Is::ignored_child ? 1 : 0;
      });
    }
    return false;
  }

  void add_fields(const FieldType& record, const void* value) {
    text_ += '(';
    for (const FieldGroup group : groups_of(record, value)) {
      const Field& field = record.parts[group.part];
      if (group.is == FieldGroup::Is::open_scope || group.is == FieldGroup::Is::close_scope || !survey_.counts(field) ||
          (field.is_added && !begin_added(record, value, {&field, group.is == FieldGroup::Is::pair ? 2U : 1U})))
        continue;
      if (group.is == FieldGroup::Is::pair) {
        add_sorted(field.type, std::array{at(value, field), at(value, (&field)[1])});
      } else if (group.is == FieldGroup::Is::multiset) {
        add_sorted(element_type(field.type), elements_of(field.type, at(value, field)));
      } else {
        group.kind == Kind::ref ? add_handle(at(value, field)) : add(field.type, at(value, field));
      }
    }
    text_ += ')';
  }

  void add(const FieldType& type, const void* value) {
    switch (type.kind) {
      case Kind::ref:
        return add_handle(value);
      case Kind::boolean:
        return add_tagged('b', scalar_bits(type, value));
      case Kind::signed_integer:
        return add_tagged('i', static_cast<std::uint64_t>(signed_value(type, value)));
      case Kind::unsigned_integer:
        return add_tagged('u', scalar_bits(type, value));
      case Kind::floating:
        return add_tagged(type.size == sizeof(float) ? 'f' : 'd', scalar_bits(type, value));
      case Kind::string:
      case Kind::std_string:
        return add_text(text_of(type, value));
      case Kind::bytes:
        add_tagged('p', view_as<Bytes>(value).size());
        return add_digest(survey_.payloads.of(view_as<Bytes>(value)));
      case Kind::record:
        return add_fields(type, value);
      case Kind::unordered:
        return add_sorted(element_type(type), elements_of(type, value));
      case Kind::choice:
      case Kind::list:
        add_tagged(type.kind == Kind::choice ? 'c' : 'l', type.count(value));
        return each_part(type, value, [&](const FieldType& part, const void* address) { add(part, address); });
    }
  }

  const Survey& survey_;
  Map<const Node*, std::uint64_t> numbers_;
  TextBuffer text_;
  std::string unsorted_;
  std::vector<Piece> pieces_;
  std::vector<std::uint32_t> order_;  // The appearances in `text_`.
  const Result* next_child_ = nullptr;
  bool is_in_box_ = false;  // Its name has its whole layout, so leaving out an added field would keep no fingerprint.
  Pulse pulse_;
};

}  // namespace
}  // namespace detail

std::string Fingerprint::hex() const { return fmt::format("{:02x}", fmt::join(bytes, "")); }

Fingerprint fingerprint(AnyView root, const Array<Ref<>>& free_variables, TensorContents contents, Ties ties) {
  for (const Ref<>& variable : free_variables) {
    if (!variable || !detail::is_variable(*variable)) detail::fail("fingerprint: only variables can be listed");
  }
  const detail::Survey survey(root, free_variables, contents);
  detail::Encoder first(survey, {});
  const detail::Digest unnumbered = first.encode_root(root, free_variables);
  if (!survey.has_distinct) return {unnumbered};
  if (ties == Ties::by_use) detail::order_ties_by_use(first.appearances);
  return {detail::Encoder(survey, detail::number_distinct(first.appearances)).encode_root(root, free_variables)};
}

}  // namespace congru
