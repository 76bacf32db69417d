#include "formats/kernel_file.hpp"

#include <congru/formats/dedup.hpp>
#include <congru/loops/cse.hpp>
#include <congru/loops/text.hpp>

#include "formats/format_table.hpp"
#include "formats/output_file.hpp"

namespace congru::formats {
namespace {

using loops::Kernel;

void write_text(std::string_view text, const InputFile& input, fs::path output) {
  if (names_folder(output)) {
    fs::create_directories(output);
    output /= input.path().filename();
  }
  const auto require_kernel = [&] { require_replaceable(output, ".loops", [&] { read_kernel(InputFile(output)); }); };
  require_kernel();
  Audience audience;
  audience.add(input);
  Contents contents;
  contents.add(text);
  const Progress silent;
  Meter meter(silent, "writing", text.size());
  OutputFile file(output, contents, permissions_of_output(output, &input, audience), meter);
  const SignalsHeld held;
  if (!file.publish(output)) {
    require_kernel();  // Another run may have given the name to its data in the meantime.
    file.replace(output);
  }
  sync_folder(folder_of(output));
}

}  // namespace

Ref<Kernel> read_kernel(const InputFile& file) {
  Ref<Kernel> kernel;
  explaining_errors(file, [&] { kernel = loops::parse(file.text()); });
  file.require_unchanged();
  return kernel;
}

KernelDedupReport dedup_kernel(const fs::path& input, const std::optional<fs::path>& output) {
  const InputFile file = open_model(input);
  const Ref<Kernel> kernel = read_kernel(file);
  loops::CseResult result;
  std::string text;
  explaining_errors(file, [&] {
    result = loops::eliminate_common_subexpressions(kernel);
    if (output) text = result.kernel == kernel ? std::string(file.text()) : to_text(*result.kernel);
  });
  if (output) with_plain_errors([&] { write_text(text, file, *output); });
  return {result.temporaries, result.reuses};
}

}  // namespace congru::formats
