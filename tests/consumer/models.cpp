#include <congru/models.hpp>
#include <iostream>

int main() try {
  const auto report = congru::formats::dedup_onnx("in.onnx", "out.onnx");
  std::cout << (report.bytes_after < report.bytes_before &&
                        congru::formats::diff_files("in.onnx", "out.onnx").changes.empty()
                    ? "{1: 10}"
                    : "");
} catch (const std::exception&) {
  return 1;
}
