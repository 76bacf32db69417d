// It brings in patterns, so <congru/models.hpp> leaves it out.
#pragma once

#include <array>
#include <congru/graph/call.hpp>

namespace congru::graph {

struct Model;

/// Makes operations as a reader does, so that one built by hand equals the same one from a file: with the opset's
/// defaults, commuting operands, and an identity if it is random or unknown. Operators are named as in `Relu` or
/// `com.microsoft.Gelu`. It borrows the Context, copies in O(1), and may be used from many threads.
class Builder {
 public:
  /// `opsets` has the version of each domain. The standard one is `ai.onnx`.
  Builder(Context& context, Map<String, std::int64_t> opsets);
  /// For that program's opsets and functions.
  Builder(Context& context, const Program& program);
  Builder(Context& context, const std::same_as<Model> auto& model) : Builder(context, program_of(model.program)) {}

  /// An operation from terms, or a pattern if any argument is one. The arguments are operands, then `attribute`s, and
  /// `Outputs<N>()` for an array of that many results. A number, or an `Array` of them, stands for a constant.
  ///
  /// A pattern asks only for the attributes that it lists. Wherever it stands again, it is the value that it matched.
  template <class... Arguments>
  [[nodiscard]] auto operator()(std::string_view name, const Arguments&... arguments) const {
    Call call;
    (call.add(arguments), ...);
    constexpr std::size_t count = (outputs_asked_by<Arguments>() + ... + 0);
    if constexpr ((holds_pattern<Arguments> || ...)) {
      return results<count>(pattern(name, call));
    } else {
      return results<count>(op(name, call));
    }
  }

  // `op.Conv(x, w)` is `op("Conv", x, w)`.
#define CONGRU_DETAIL_OPERATOR(name, domain)                                  \
  template <class... Arguments>                                               \
  [[nodiscard]] auto name(const Arguments&... arguments) const { /* NOLINT */ \
    return (*this)(domain #name, arguments...);                               \
  }
#include <congru/graph/operator_names.inc>
#undef CONGRU_DETAIL_OPERATOR

  /// The same, for arguments that are known only at run time.
  [[nodiscard]] Ref<Op> op(std::string_view name, const std::same_as<Call> auto& call) const {
    return op_for(name, call);
  }
  [[nodiscard]] Pattern pattern(std::string_view name, const std::same_as<Call> auto& call) const {
    return pattern_for(name, call, Repeats::are_one_value);
  }

  /// A null input is an omitted one. It is an error if the domain is not imported, or if a standard operator does not
  /// take these inputs, attributes or outputs. With several outputs, take each with `output(op, index)`.
  [[nodiscard]] Ref<Op> op(std::string_view name, Array<Ref<Term>> inputs, const Map<String, Value>& attributes = {},
                           std::size_t outputs = 1) const;

  /// Matches such an operation, with any attributes. Among the inputs may be a `Rest`. As a replacement, it makes what
  /// `op` does, with the attributes of the matched operation that has the same operator, if there is one.
  [[nodiscard]] Pattern pattern(std::string_view name, const std::vector<Pattern>& inputs,
                                std::size_t outputs = 1) const;

  /// `type` is the text of a `Type`.
  [[nodiscard]] static Ref<Input> input(String name, std::string_view type);
  [[nodiscard]] static Ref<Constant> constant(Ref<Attr> tensor, String name = {});
  /// A subgraph, for an attribute.
  [[nodiscard]] static Ref<Graph> graph(Array<Ref<Input>> inputs, Array<Ref<Term>> outputs);

  struct Output {
    String name;
    String type;
    Ref<Term> value;
  };
  [[nodiscard]] Ref<Program> program(const Array<Ref<Input>>& inputs, const std::vector<Output>& outputs) const;

 private:
  enum class Repeats : bool { are_apart, are_one_value };

  template <class T>
  static constexpr bool holds_pattern = std::derived_from<T, Pattern> || std::is_same_v<T, NamedAttribute<Pattern>>;

  template <class T>
  static consteval std::size_t outputs_asked_by() {
    if constexpr (requires { T::output_count; }) return T::output_count;
    return 0;
  }

  template <std::size_t count, class Operation>
  static auto results(const Operation& op) {
    if constexpr (count <= 1) {
      return op;
    } else {
      std::array<decltype(output(op, 0)), count> each;
      for (std::size_t i = 0; i < count; ++i) each[i] = output(op, i);
      return each;
    }
  }

  static const Program& program_of(const Ref<Program>& program);
  [[nodiscard]] Ref<Op> op_for(std::string_view name, const Call& call) const;
  [[nodiscard]] Pattern pattern_for(std::string_view name, const Call& call, Repeats repeats) const;
  /// Puts constants in the places of numbers.
  void type_numbers(const Operator& op, Array<Ref<Term>>& inputs) const;
  [[nodiscard]] Ref<Operator> operator_named(std::string_view name) const;
  /// Null unless the operator is one of the program's functions.
  [[nodiscard]] std::optional<bool> is_pure_call(const Operator& op) const;
  /// It does not use the Context.
  [[nodiscard]] Ref<Op> operation(const Ref<Operator>& op, Array<Ref<Term>> inputs,
                                  const Map<String, Value>& attributes, std::size_t outputs) const;

  Context* context_;
  Map<String, std::int64_t> opsets_;
  Map<Ref<Operator>, Ref<Function>> functions_;
  Map<String, bool> function_is_pure_;
};

}  // namespace congru::graph
