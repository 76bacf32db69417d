#pragma once

#include "formats/onnx/source.hpp"

namespace congru::formats::onnx {

/// Reads what a file says of each of its parts, beyond what counts.
class OriginReader {
 public:
  explicit OriginReader(const Source& source);

  Ref<graph::Origin> of_input(const Port& input, Index scope);
  Ref<graph::Origin> of_constant(Index definition, const Ref<Attr>& value);
  Ref<graph::Origin> of_operation(Index definition, std::uint32_t given_defaults,
                                  Map<String, graph::Spelling> spellings);
  /// `values` has the term of each declaration.
  Ref<graph::Origin> of_graph(Index scope, const std::vector<Ref<graph::Term>>& values);
  [[nodiscard]] Ref<graph::Origin> of_program() const;

 private:
  template <class Fill>
  Ref<graph::Origin> new_origin(Index scope, const Fill& fill) const;
  graph::Label label(std::string_view name, std::string_view value_info);
  graph::Label label(Index value, std::string_view port = {});
  void describe(graph::Origin& origin, Index definition);

  const Source& source_;
  bool has_types_;
  std::vector<std::string_view> value_infos_;  // For each declaration.
  Map<std::string_view, std::pair<Ref<graph::Type>, bool>>
      types_;  // By message, with whether the type says all of that.
};

graph::Spelling spelling_of(const Attribute& attribute, const Value& value);

}  // namespace congru::formats::onnx
