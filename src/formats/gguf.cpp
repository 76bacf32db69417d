#include <fmt/ranges.h>

#include <congru/containers/set.hpp>
#include <ranges>

#include "formats/format_table.hpp"
#include "formats/gguf_header.hpp"
#include "formats/gguf_keys.hpp"
#include "formats/meter.hpp"
#include "formats/weights.hpp"
#include "graph/block_types.hpp"

namespace congru::formats {
namespace {

std::optional<DType> plain_type(std::uint32_t id) {
  using enum DType;
  static constexpr std::pair<std::uint32_t, DType> types[] = {
      {0, f32}, {1, f16}, {24, i8}, {25, i16}, {26, i32}, {27, i64}, {28, f64}, {30, bf16}, {43, f8e4m3fn}};
  const auto* found = std::ranges::find(types, id, [](const auto& entry) { return entry.first; });
  return found == std::end(types) ? std::nullopt : std::optional(found->second);
}

/// ggml gives every tensor four axes, and writes it without the outer ones of length one. So its tools, such as the
/// splitter, turn `[1, 32]` into `[32]`, and a scalar into `[1]`.
Array<std::int64_t> shape_in_ggml(const Array<std::int64_t>& shape) {
  Array<std::int64_t> kept(shape | std::views::drop_while([](std::int64_t length) { return length == 1; }));
  return kept.empty() ? Array<std::int64_t>{1} : kept;
}

class GgufReader {
 public:
  explicit GgufReader(const Reading& reading) : reading_(reading), dense_(context_, reading.options) {}

  graph::Model read() && {
    const gguf::Header first = add_file(reading_.file);
    // A runtime takes its settings from the first part alone.
    model_.settings = gguf::settings_of(first);
    model_.metadata = gguf::metadata_of(first);
    explaining_errors(reading_.file, [&] { add_other_parts(first); });
    Meter meter(reading_.options.progress, "reading", total_);
    for (const Found& found : found_) {
      model_.weights.push_back({std::string(found.tensor.name), value_of(found), found.payload.size()});
      meter.advance(found.payload.size());
    }
    edit_provenance(model_).known_twins = dense_.twins;
    record_files(model_, std::move(files_));
    return std::move(model_);
  }

 private:
  struct Found {
    gguf::Tensor tensor;
    Bytes payload;
    const graph::BlockType* blocks = nullptr;
  };

  gguf::Header add_file(const InputFile& file) {
    files_.push_back(file);
    std::optional<gguf::Header> header;
    explaining_errors(file, [&] {
      for (const gguf::Tensor& tensor : header.emplace(file).tensors) {
        try {
          if (!names_.insert(tensor.name)) throw Error("it is there twice");
          total_ += found_.emplace_back(locate(file, tensor)).payload.size();
        } catch (const Error& error) {
          throw Error(fmt::format("tensor {}: {}", quote(tensor.name), error.what()));
        }
      }
    });
    return *std::move(header);
  }

  static Found locate(const InputFile& file, const gguf::Tensor& tensor) {
    const std::optional<DType> plain = plain_type(tensor.type);
    const graph::BlockType* blocks = graph::find_block_type(tensor.type);
    const std::size_t size = plain    ? TensorType{*plain, tensor.shape}.byte_size()
                             : blocks ? byte_size(*blocks, tensor.shape)
                                      : std::max<std::size_t>(1, tensor.room.size());
    if (size > tensor.room.size())
      throw Error("it runs into the next one or past the end, so the file is cut off or damaged");
    // Writers disagree on the size of some rare types. What follows may then be more of the tensor, and must count.
    if (blocks && blocks->is_rare && tensor.room.find_first_not_of('\0', size) != std::string_view::npos)
      return {tensor, file.slice(tensor.room)};
    return {tensor, file.slice(tensor.room.substr(0, size)), blocks};
  }

  void add_other_parts(const gguf::Header& first) {
    const std::uint64_t count = first.number("split.count").value_or(1);
    if (count <= 1) return;
    const fs::path& path = reading_.file.path();
    const std::optional<SplitName> name = split_name(path);
    if (const std::uint64_t own = first.number("split.no").value_or(0); own != 0)
      throw Error(
          fmt::format("it is part {} of {}; congru needs the first, with the others beside it", own + 1, count));
    if (!name || name->count != count || name->number != 1)
      throw Error(fmt::format("it is the first of {0} parts, so its name must end in -00001-of-{0:05}.gguf", count));
    for (std::size_t number = 2; number <= count; ++number) {
      const std::string part = name->of_part(number);
      const gguf::Header header = add_file(reading_.open(resolve_beside(path, part)));
      if (header.number("split.no") != number - 1 || header.number("split.count") != count)
        throw Error(fmt::format("{} is not part {} of {}", quote(part), number, count));
    }
    if (const auto promised = first.number("split.tensors.count"); promised && promised != found_.size())
      throw Error(fmt::format("its parts have {} tensors, and should have {}", found_.size(), *promised));
  }

  Ref<Attr> value_of(const Found& found) {
    const auto& [tensor, payload, blocks] = found;
    const bool is_elided = reading_.options.structure_only;
    const Array<std::int64_t> shape = shape_in_ggml(tensor.shape);
    if (const std::optional<DType> plain = plain_type(tensor.type)) {
      const TensorType type{*plain, shape};
      return is_elided && !is_structural(type) ? context_.make<graph::ElidedAttr>(type)
                                               : dense_.read(tensor.name, type, payload);
    }
    if (blocks) return context_.make<graph::BlockAttr>(String(blocks->name), shape, is_elided ? Bytes() : payload);
    return context_.make<graph::OpaqueAttr>(
        fmt::format("tensor of GGUF type {} [{}]", tensor.type, fmt::join(shape, ",")), is_elided ? Bytes() : payload);
  }

  const Reading& reading_;
  Context context_;  // Its own: see DenseReader.
  DenseReader dense_;
  graph::Model model_;
  std::vector<InputFile> files_;
  std::vector<Found> found_;
  Set<std::string_view> names_;
  std::size_t total_ = 0;
};

}  // namespace

std::optional<SplitName> split_name(const fs::path& path) {
  const std::string stem = path.stem();
  constexpr std::string_view form = "-00000-of-00000";
  const std::string_view end = std::string_view(stem).substr(stem.size() - std::min(stem.size(), form.size()));
  const auto fits = [](char c, char wanted) { return wanted == '0' ? c >= '0' && c <= '9' : c == wanted; };
  if (!std::ranges::equal(end, form, fits)) return std::nullopt;
  return SplitName{stem.substr(0, stem.size() - form.size()), path.extension(), std::stoul(std::string(end.substr(1))),
                   std::stoul(std::string(end.substr(10)))};
}

std::string SplitName::of_part(std::size_t other) const {
  return fmt::format("{}-{:05}-of-{:05}{}", prefix, other, count, extension);
}

graph::Model read_gguf(const Reading& reading) { return GgufReader(reading).read(); }

}  // namespace congru::formats
