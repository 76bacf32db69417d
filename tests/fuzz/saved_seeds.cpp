// Writes saved IR into the current folder, as seeds for its fuzzer.
#include <congru/loops.hpp>
#include <fstream>

#include "loops/every_node.hpp"

int main() try {
  using namespace congru;
  Context context;
  const Ref<Attr> name = StringAttr::get(context, "s", TypeAttr::get(context, {DType::f32, {2}}));
  Array<Ref<>> seeds{ArrayAttr::get(context, {DenseAttr::get(context, {DType::i4, {3}}, {1, 2, 3}),
                                              DenseAttr::get_splat(context, {DType::f16, {9, 9}}, 1)}),
                     DenseStringAttr::get(context, {2}, {"a", "bc"}),
                     DictionaryAttr::get(context, {{"a", DistinctAttr::create(name)},
                                                   {"b", name},
                                                   {"c", IntegerAttr::get(context, DType::i8, -1)},
                                                   {"d", FloatAttr::get(context, DType::bf16, 2)}}),
                     loops::parse(test::every_node)};
  seeds = concat(seeds, children(*seeds.back().as<loops::Kernel>()->body));
  for (std::size_t i = 0; i < seeds.size(); ++i) std::ofstream(std::to_string(i), std::ios::binary) << save(seeds[i]);
} catch (const std::exception&) {
  return 1;
}
