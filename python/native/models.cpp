// Reports cross as tuples, which `models.py` gives their names.
#include <nanobind/stl/filesystem.h>
#include <nanobind/stl/string.h>
#include <nanobind/stl/string_view.h>
#include <nanobind/stl/tuple.h>
#include <nanobind/stl/vector.h>

#include <chrono>
#include <congru/models.hpp>
#include <congru/python.hpp>

#include "module.hpp"
#include "tensors.hpp"
#include "values.hpp"

namespace congru::python {
namespace {

using graph::Model;
using std::filesystem::path;
using Names = std::vector<std::string>;

/// Lets Ctrl-C through, without taking the GIL for each small tensor.
formats::Progress interruptible() {
  using Clock = std::chrono::steady_clock;
  return [next = Clock::now()](std::string_view /*stage*/, std::size_t /*done*/, std::size_t /*total*/) mutable {
    if (Clock::now() < next) return;
    check_signals();
    next = Clock::now() + std::chrono::milliseconds(50);
  };
}

template <class List, class F>
nb::tuple each(const List& list, const F& f) {
  nb::list items;
  for (const auto& item : list) items.append(f(item));
  return nb::tuple(items);
}

nb::tuple texts(const Names& names) { return each(names, to_text); }

/// Its tensors hold the arrays, which are not copied.
Model checkpoint(const std::vector<std::tuple<std::string, Elements, std::string>>& arrays) {
  Context context;
  Model model;
  for (const auto& [name, array, dtype] : arrays) {
    const auto [type, bytes] = elements_of(array, dtype);
    const Bytes held = bytes.is_borrowed() ? Bytes::wrap(bytes.span(), std::make_shared<Elements>(array)) : bytes;
    const Ref<DenseAttr> tensor = DenseAttr::get(context, type, held);
    model.weights.push_back({name, tensor, type.dtype == DType::boolean ? type.element_count() : type.byte_size()});
    model.file_bytes += model.weights.back().bytes;
  }
  return model;
}

graph::HashForm form_of(std::string_view name) {
  if (name != "full" && name != "structure" && name != "weights") throw Error("the form is full, structure or weights");
  return name == "full"      ? graph::HashForm::full
         : name == "weights" ? graph::HashForm::weights
                             : graph::HashForm::structure;
}

nb::tuple to_tuple(const graph::Stats& stats) {
  const auto total = [](const graph::Stats::Total& one) {
    return nb::make_tuple(to_text(one.name), one.count, one.bytes);
  };
  const auto tensor = [](const graph::Stats::Tensor& one) {
    return nb::make_tuple(texts(one.names), one.type, one.bytes);
  };
  const auto port = [](const graph::Stats::Port& one) { return nb::make_tuple(to_text(one.name), to_text(one.type)); };
  return nb::make_tuple(
      stats.file_bytes, stats.nodes, stats.repeated_nodes, each(stats.operators, total),
      each(stats.weights_by_type, total), each(stats.largest, tensor), each(stats.duplicates, tensor),
      each(stats.splats, tensor), texts(stats.unused), each(stats.inputs, port), each(stats.outputs, port),
      read_any(stats.opsets), stats.parameters,
      each(stats.non_finite,
           [](const graph::Stats::Flawed& one) { return nb::make_tuple(to_text(one.name), one.nans, one.infinities); }),
      each(stats.transposed, tensor), stats.unnamed_bytes);
}

nb::tuple to_tuple(const graph::Change& change) {
  const auto& elements = change.elements;
  return nb::make_tuple(
      to_string(change.subject), to_string(change.kind), to_text(change.name), to_text(change.old_name),
      to_text(change.what), to_text(change.part), to_text(change.before), to_text(change.after), texts(change.removed),
      texts(change.added),
      elements ? nb::object(nb::make_tuple(elements->differing, elements->total, elements->largest, elements->relative))
               : nb::none());
}

nb::tuple to_tuple(const std::vector<formats::UnusedFile>& files) {
  return each(files, [](const formats::UnusedFile& file) { return nb::cast(file.path); });
}

nb::tuple to_tuple(const formats::DedupReport& report) {
  using Report = formats::DedupReport;
  nb::list merged;
  nb::list left;
  for (const Report::ModelReport& model : report.models) {
    merged.extend(each(model.merged, [](const Report::Merge& one) {
      return nb::make_tuple(to_text(one.removed), to_text(one.kept));
    }));
    left.extend(each(model.left_alone, [](const Report::LeftAlone& one) {
      return nb::make_tuple(to_text(one.name), to_string(one.reason));
    }));
  }
  return nb::make_tuple(report.bytes_before, report.bytes_after, nb::tuple(merged), nb::tuple(left),
                        nb::tuple(nb::cast(report.data_files)), to_tuple(report.unused_data));
}

void bind_model(nb::module_& module) {
  nb::class_<Model>(module, "Model")
      .def(nb::init<>())
      .def("__deepcopy__", [](nb::object self, nb::handle /*memo*/) { return self; })
      .def(
          "edited",
          [](Model model, const Ref<graph::Program>& program, nb::handle metadata) {
            model.program = program;
            model.metadata = from_python<Map<String, String>>(metadata, "metadata");
            return model;
          },
          nb::arg().none(), nb::arg())
      .def_ro("program", &Model::program)
      .def_prop_ro("metadata", [](const Model& model) { return read_any(model.metadata); })
      .def_prop_ro("weights", [](const Model& model) {
        return each(described(model).weights,
                    [](const graph::Weight& weight) { return nb::make_tuple(to_text(weight.name), weight.value); });
      });
  module.def("checkpoint", checkpoint, Unlocked());
  module.def(
      "read",
      [](Context& context, const path& file, bool in_memory) {
        return formats::read_model(context, file, {.progress = interruptible(), .in_memory = in_memory});
      },
      Unlocked());
  module.def("write", [](const Model& model, const path& file, std::uint8_t external_data) {
    const formats::WriteReport report = unlocked([&] {
      return formats::write_onnx(model, file, {static_cast<formats::ExternalData>(external_data), interruptible()});
    });
    return nb::make_tuple(report.bytes, nb::tuple(nb::cast(report.data_files)), to_tuple(report.unused_data));
  });
}

void bind_diff(nb::module_& module) {
  using graph::ModelDiff;
  nb::class_<ModelDiff>(module, "ModelDiff")
      .def_prop_ro("changes",
                   [](const ModelDiff& diff) {
                     return each(diff.changes, [](const graph::Change& change) { return to_tuple(change); });
                   })
      .def("report",
           [](const ModelDiff& diff, nb::handle a, nb::handle b, bool in_full) {
             return each(report(diff, from_text(a), from_text(b), in_full),
                         [](const graph::ReportLine& line) { return to_text(line.text); });
           })
      .def("to_dot", [](const ModelDiff& diff) { return to_dot(diff); });
  module.def(
      "diff_models",
      [](const Model& a, const Model& b, double atol, double rtol, const Names& ignore) {
        return graph::diff(a, b, {atol, rtol}, ignore);
      },
      Unlocked());
  module.def(
      "diff_models",
      [](const path& a, const path& b, double atol, double rtol, const Names& ignore) {
        return formats::diff_files(a, b, formats::DiffOptions{{atol, rtol}, ignore, interruptible()});
      },
      Unlocked());
}

}  // namespace

void bind_models(nb::module_& module) {
  bind_model(module);
  bind_diff(module);
  module.def(
      "hash_model",
      [](const Model& model, std::string_view form) {
        if (form == "structure") throw Error("the structure form needs a file, which is then read without its weights");
        return graph::hash(model, form_of(form), Ties::by_use).hex();
      },
      Unlocked());
  module.def(
      "hash_model",
      [](const path& file, std::string_view form) {
        return formats::hash_file(file, form_of(form), interruptible()).hex();
      },
      Unlocked());
  module.def("stats", [](const Model& model) { return to_tuple(unlocked([&] { return graph::stats(model); })); });
  module.def("stats", [](const path& file) {
    return to_tuple(unlocked([&] { return formats::stats_of_file(file, interruptible()); }));
  });
  module.def("dedup", [](const std::vector<path>& inputs, bool are_several, const path& output, const Names& keep,
                         bool dry_run, bool transposed) {
    const formats::DedupOptions options{keep, dry_run, interruptible(), transposed};
    return to_tuple(unlocked(
        [&] { return are_several ? dedup_onnx(inputs, output, options) : dedup_onnx(inputs.at(0), output, options); }));
  });
}

}  // namespace congru::python
