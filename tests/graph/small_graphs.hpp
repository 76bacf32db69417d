#pragma once

#include <congru/graph/builder.hpp>
#include <congru/models.hpp>

#include "support/checks.hpp"
#include "support/scratch.hpp"

namespace test {

using congru::Array;
using congru::Ref;
using T = Ref<congru::graph::Term>;

class SmallGraphs : public testing::Test {
 protected:
  T weight(float first, const char* name = "") {
    std::vector<float> values(32);
    for (std::size_t i = 0; i < values.size(); ++i) values[i] = first + static_cast<float>(i * i % 7);
    return congru::graph::Builder::constant(congru::DenseAttr::get(context, {congru::DType::f32, {4, 8}}, values),
                                            name);
  }
  congru::graph::Model model(const T& y) { return {build.program({x, condition}, {{"y", "f32[4,8]", y}})}; }
  T branch(const T& first, const T& second) {
    using congru::graph::Builder;
    return build.op("If", {condition},
                    {{"then_branch", Builder::graph({}, {first})}, {"else_branch", Builder::graph({}, {second})}});
  }
  /// As it reads back.
  congru::graph::Model written(const congru::graph::Model& model, const char* name = "m.onnx") {
    congru::formats::write_onnx(model, folder.path(name));
    return congru::formats::read_onnx(context, folder.path(name));
  }

  Scratch folder;
  congru::Context context;
  congru::graph::Builder build{context, {{"ai.onnx", 21}, {"custom", 1}}};
  Ref<congru::graph::Input> x = congru::graph::Builder::input("x", "f32[4,8]");
  Ref<congru::graph::Input> condition = congru::graph::Builder::input("condition", "bool[]");
};

}  // namespace test
