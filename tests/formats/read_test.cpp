#include <congru/congru.hpp>
#include <congru/models.hpp>

#include "support/checks.hpp"
#include "support/scratch.hpp"

namespace test {
namespace {

using namespace congru;

std::string weights_from(char first) {
  const std::string header = R"({"w":{"dtype":"U8","shape":[8192],"data_offsets":[0,8192]}})";
  return static_cast<char>(header.size()) + std::string(7, '\0') + header + first + std::string(8191, '\7');
}

int first_element(const graph::Model& model) { return model.weights[0].value.as<DenseAttr>()->at<int>(0); }

TEST(Read, AModelDependsOnItsOwnFilesAlone) {
  const Scratch folder;
  for (const bool is_similar : {false, true}) {
    Context context;
    const graph::Model a = formats::read_model(context, folder.write("a.safetensors", weights_from(1)));
    const graph::Model b = formats::read_model(context, folder.write("b.safetensors", weights_from(1)),
                                               {.similar = is_similar ? &a : nullptr});
    EXPECT_TRUE(graph::diff(a, b).changes.empty() && graph::diff(b, a).changes.empty());
    const auto own =
        DenseAttr::get_raw(context, {DType::u8, {8192}}, b.weights[0].value.as<DenseAttr>()->stored_bytes());

    folder.write("a.safetensors", weights_from(2));
    EXPECT_EQ(first_element(b), 1);
    EXPECT_EQ(own->at<int>(0), 1);
    const graph::Model changed = formats::read_model(context, folder.path("a.safetensors"));
    EXPECT_EQ(graph::diff(changed, b).changes.size(), 1U);

    folder.write("a.safetensors", "");  // Reading its old pages would now raise SIGBUS.
    EXPECT_EQ(first_element(formats::read_model(context, folder.path("b.safetensors"))), 1);
  }
}

}  // namespace
}  // namespace test
