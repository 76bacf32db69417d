// For the Python tests: rewrite_onnx IN OUT [IN OUT]... [large | none | saved]. It reads each model and writes it back,
// with that policy for external data, or by way of saved IR.
#include <congru/models.hpp>
#include <iostream>

int main(int count, char** arguments) try {
  using namespace congru;
  using formats::ExternalData;
  const std::string_view way = count % 2 == 0 ? arguments[count - 1] : "";
  for (int i = 1; i + 1 < count; i += 2) {
    Context context;
    graph::Model model = formats::read_onnx(context, arguments[i]);
    if (way == "saved") model.program = load<graph::Program>(save(model.program));
    formats::write_onnx(model, arguments[i + 1],
                        {way == "large"  ? ExternalData::large
                         : way == "none" ? ExternalData::none
                                         : ExternalData::as_read});
  }
} catch (const std::exception& error) {
  std::cerr << error.what() << '\n';
  return 2;
}
