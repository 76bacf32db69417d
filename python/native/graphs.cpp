#include <nanobind/stl/string.h>
#include <nanobind/stl/string_view.h>

#include <congru/graph/builder.hpp>
#include <congru/python.hpp>

#include "module.hpp"
#include "pattern_parts.hpp"
#include "values.hpp"

namespace congru::python {

void bind_graphs(nb::module_& module) {
  using namespace graph;
  using Terms = Array<Ref<Term>>;
  nb::class_<Builder>(module, "Builder")
      .def(nb::init<Context&, const Program&>(), nb::keep_alive<1, 2>())
      .def(
          "__init__",
          [](Builder* self, Context& context, nb::handle opsets) {
            new (self) Builder(context, from_python<Map<String, std::int64_t>>(opsets, "opsets"));
          },
          nb::keep_alive<1, 2>())
      .def("op",
           [](const Builder& build, std::string_view name, nb::handle inputs, nb::handle attributes,
              std::size_t outputs) {
             return build.op(name, from_python<Terms>(inputs, "an input"),
                             from_python<Map<String, Value>>(attributes, "an attribute"), outputs);
           })
      .def("pattern",
           [](const Builder& build, std::string_view name, nb::handle inputs, std::size_t outputs) {
             std::vector<Pattern> parts;
             for (const nb::handle input : inputs) parts.push_back(loose_pattern(input));
             return build.pattern(name, parts, outputs);
           })
      .def("call",
           [](const Builder& build, std::string_view name, nb::handle inputs, const nb::dict& attributes,
              std::size_t outputs) {
             Call call{.outputs = outputs};
             for (const nb::handle input : inputs) call.inputs.push_back(loose_pattern(input));
             for (const auto [key, value] : attributes)
               call.attributes.emplace_back(from_text(key), loose_pattern(value));
             const bool is_pattern = holds_pattern(inputs) || holds_pattern(attributes);
             return is_pattern ? nb::cast(build.pattern(name, call)) : nb::cast(build.op(name, call));
           })
      .def("program", [](const Builder& build, nb::handle inputs, nb::handle outputs) {
        std::vector<Builder::Output> ports;
        for (const auto& [name, type, value] :
             from_python<Array<std::tuple<String, String, Ref<Term>>>>(outputs, "an output"))
          ports.push_back({name, type, value});
        return build.program(from_python<Array<Ref<Input>>>(inputs, "an input"), ports);
      });
  module.def("graph_input",
             [](nb::handle name, std::string_view type) { return Builder::input(from_text(name), type); });
  module.def("graph_constant",
             [](const Ref<Attr>& tensor, nb::handle name) { return Builder::constant(tensor, from_text(name)); });
  module.def("subgraph", [](nb::handle inputs, nb::handle outputs) {
    return Builder::graph(from_python<Array<Ref<Input>>>(inputs, "an input"), from_python<Terms>(outputs, "an output"));
  });
  module.def("operator_of", [](const Op& op) { return to_text(to_string(*op.op)); });
  module.def("operands", [](const Op& op) { return read_any(Terms(op.operands())); });
  module.def("output", [](const Ref<Op>& op, std::size_t index) { return output(op, index); });
  module.def("output", [](const Pattern& op, std::size_t index) { return output(op, index); });
  module.def("operator_names", [] {
    nb::dict names;
#define CONGRU_DETAIL_OPERATOR(name, domain) names[#name] = domain #name;
#include <congru/graph/operator_names.inc>
#undef CONGRU_DETAIL_OPERATOR
    return names;
  });
  module.def("name_of", [](const Term& value) { return to_text(name_of(value)); });
  module.def("value_type", value_type);
  module.def("in_place_of", in_place_of);
}

}  // namespace congru::python
