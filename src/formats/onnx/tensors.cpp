#include "formats/onnx/tensors.hpp"

#include <fmt/ranges.h>

#include <algorithm>
#include <charconv>
#include <congru/attr/dense.hpp>
#include <congru/attr/dense_string.hpp>
#include <map>

#include "formats/meter.hpp"
#include "formats/onnx/reach.hpp"
#include "formats/onnx/tensor_proto.hpp"
#include "formats/weights.hpp"

namespace congru::formats::onnx {
namespace {

std::size_t parse_size(std::string_view key, std::string_view text) {
  std::size_t value = 0;
  const auto [end, failure] = std::from_chars(text.begin(), text.end(), value);
  if (!text.empty() && (failure != std::errc() || end != text.end())) {
    throw Error(fmt::format("the {} of its external data, {}, is not a size", key, quote(text)));
  }
  return value;
}

/// The 32-bit integer tensors that are quantised values, by how they are used.
Set<Index> quantized_definitions(const Source& source) {
  Set<Index> found;
  for (const Definition& node : source.definitions) {
    if (node.kind != Definition::Kind::node) continue;
    const std::string_view op = source.operators[node.subject].name;
    if (op != "DequantizeLinear" && !op.starts_with("QLinear") && op != "QGemm") continue;
    for (const Use& use : node.inputs.of(source.uses)) {
      if (use.value != none) found.insert(source.declarations[use.value].definition);
    }
  }
  return found;
}

class TensorReader {
 public:
  TensorReader(Context& context, const Source& source, const ReadOptions& options, std::vector<bool> decides_shape)
      : context_(context), source_(source), options_(options), dense_(context, options) {
    if (!options.structure_only) return;
    quantized_ = quantized_definitions(source);
    result_.decides_shape = std::move(decides_shape);
  }

  Tensors read() && {
    // All are found before any is hashed, so that a bad one is refused at once.
    std::size_t total = 0;
    each_tensor([&](const TensorSite& site, Tensor& tensor) { total += (tensor = locate(site)).size; });
    for (const std::string_view location : source_.context_files)
      result_.context_files.push_back(open(location, "the compiled context"));
    Meter meter(options_.progress, "reading", total);
    each_tensor([&](const TensorSite& site, Tensor& tensor) {
      if (!tensor.value) tensor.value = intern(site, tensor);
      meter.advance(tensor.size);
    });
    result_.twins = dense_.twins;
    return std::move(result_);
  }

 private:
  template <class F>
  void each_tensor(const F& f) {
    result_.list.resize(source_.tensors.size());
    for (std::size_t i = 0; i < source_.tensors.size(); ++i) {
      const TensorSite& site = source_.tensors[i];
      try {
        f(site, result_.list[i]);
      } catch (const Error& error) {
        throw Error(fmt::format("tensor {}: {}", quote(name_of(site)), error.what()));
      }
    }
  }

  [[nodiscard]] std::string_view name_of(const TensorSite& site) const {
    return source_.name_of(source_.definitions[site.definition]);
  }

  [[nodiscard]] bool is_left_out(const TensorSite& site, const TensorType& type, bool is_external) const {
    if (is_external && options_.without_external_data) return true;
    return options_.structure_only && !result_.decides_shape[site.definition] &&
           (!is_structural(type) || (type.dtype == DType::i32 && quantized_.contains(site.definition)));
  }

  /// Finds the payload, and leaves the value null if the payload is all that it still needs.
  Tensor locate(const TensorSite& site) {
    const TensorProto proto(site.message);
    const std::optional<TensorType> type = proto.type();
    Tensor tensor;
    tensor.is_external = proto.is_external;
    if (type && is_left_out(site, *type, proto.is_external)) {
      tensor.value = context_.make<graph::ElidedAttr>(*type);
      return tensor;
    }

    bool understood = type && proto.unknown_fields.empty();
    if (proto.is_external || proto.raw_data) {
      tensor.payload = proto.is_external ? external_range(proto, type) : source_.file.slice(*proto.raw_data);
      understood = understood && type->dtype != DType::string && tensor.payload.size() == raw_size(*type);
    } else if (understood && type->dtype == DType::string) {
      const std::vector<std::string_view> strings = proto.strings();
      understood = strings.size() == type->element_count() &&
                   (proto.typed_fields & ~(1U << number_of(tensor_field::string_data))) == 0;
      for (const std::string_view string : strings) tensor.size += string.size();
      if (understood) tensor.value = DenseStringAttr::get(context_, type->shape, strings);
    } else if (understood) {
      const std::optional<Bytes> decoded = proto.decode_typed(*type, source_.file);
      understood = decoded.has_value();
      tensor.payload = decoded.value_or(Bytes());
    }
    tensor.size += tensor.payload.size();
    if (!understood) tensor.value = opaque(proto, tensor.payload);
    return tensor;
  }

  Ref<Attr> opaque(const TensorProto& proto, Bytes payload) {
    std::string typed;
    each_field(proto.message, [&](const WireField& field) {
      if (is_data_field(field.key) && field.key != tensor_field::raw_data) typed += field.whole;
    });
    std::string description =
        fmt::format("tensor of type {} [{}] {}", proto.data_type, fmt::join(proto.dims, ","), proto.unknown_fields);
    if (!proto.is_external && !proto.raw_data) {
      payload = Bytes::copy(as_bytes(typed));
    } else {
      description += typed;  // Readers differ on which of the two they take.
    }
    return context_.make<graph::OpaqueAttr>(description, std::move(payload));
  }

  Ref<Attr> intern(const TensorSite& site, Tensor& tensor) {
    const TensorProto proto(site.message);
    const TensorType type = proto.type().value_or(TensorType());
    // Many tensors may name one external range, which is then read only once.
    const std::tuple range(tensor.payload.data(), type.element_count(), type.dtype);
    const Ref<Attr>* known = tensor.is_external ? by_range_.lookup(range) : nullptr;
    Ref<Attr> value = known ? known->as<DenseAttr>()->reshape(context_, type.shape)
                            : dense_.read(name_of(site), type, tensor.payload);
    if (!value) return opaque(proto, tensor.payload);
    if (tensor.is_external) by_range_.set(range, value);
    // The attribute's handle to the same bytes has their hash cached.
    if (const Bytes& stored = value.as<DenseAttr>()->data;
        stored.data() == tensor.payload.data() && stored.size() == tensor.size) {
      tensor.payload = stored;
    }
    return value;
  }

  std::size_t open(std::string_view location, std::string_view what) {
    if (const std::size_t* known = result_.locations.lookup(location)) return *known;
    try {
      const fs::path real = resolve_beside(source_.file.path(), location);
      const std::size_t index = real_paths_.get_or_set(real.string(), result_.files.size());
      if (index == result_.files.size()) result_.files.emplace_back(real, options_.in_memory);
      result_.locations.set(location, index);
      return index;
    } catch (const Error& error) {
      throw Error(fmt::format("{} {}", what, error.what()));
    }
  }

  Bytes external_range(const TensorProto& proto, const std::optional<TensorType>& type) {
    const std::size_t index = open(proto.location, "external data");
    const InputFile& file = result_.files[index];
    const std::size_t file_size = file.bytes().size();
    const std::size_t offset = parse_size("offset", proto.offset);
    std::size_t length = parse_size("length", proto.length);
    if (length == 0) length = type ? raw_size(*type) : file_size - std::min(offset, file_size);
    if (offset > file_size || length > file_size - offset) {
      const std::string_view mistake = mistaken_for_model(file.text());
      throw Error(fmt::format("external data {} has {} bytes, too few for {} at offset {}: {}", quote(proto.location),
                              file_size, length, offset, mistake.empty() ? "it may be cut off" : mistake));
    }
    if (length != 0) claim(index, offset, length, proto.location);
    return file.bytes().slice(offset, length);
  }

  /// Ranges are the same or apart. Others would let a small file ask for any amount of work and disk.
  void claim(std::size_t file, std::size_t offset, std::size_t length, std::string_view location) {
    const std::pair start(file, offset);
    const std::pair end(file, offset + length);
    const auto range = ranges_.emplace(start, end).first;
    if (range->second != end || (range != ranges_.begin() && std::prev(range)->second > start) ||
        (std::next(range) != ranges_.end() && std::next(range)->first < end)) {
      throw Error(fmt::format("its range in external data {} overlaps another tensor's", quote(location)));
    }
  }

  using Position = std::pair<std::size_t, std::size_t>;  // A file, and an offset in it.

  Context& context_;
  const Source& source_;
  const ReadOptions& options_;
  DenseReader dense_;
  Set<Index> quantized_;
  Tensors result_;
  Map<String, std::size_t> real_paths_;
  std::map<Position, Position> ranges_;
  Map<std::tuple<const std::byte*, std::size_t, DType>, Ref<Attr>> by_range_;
};

}  // namespace

Tensors read_tensors(Context& context, const Source& source, const ReadOptions& options) {
  return read_tensors(context, source, options,
                      options.structure_only ? find_shape_values(source) : std::vector<bool>());
}

Tensors read_tensors(Context& context, const Source& source, const ReadOptions& options,
                     std::vector<bool> decides_shape) {
  return TensorReader(context, source, options, std::move(decides_shape)).read();
}

std::size_t unnamed_bytes(const Tensors& tensors) {
  constexpr std::size_t widest_padding = std::size_t{64} << 10U;  // The largest alignment that a writer uses.
  std::vector<Bytes::Span> ranges;
  for (const Tensor& tensor : tensors.list) {
    if (tensor.is_external && !tensor.payload.empty()) ranges.push_back(tensor.payload.span());
  }
  std::ranges::sort(ranges, std::less{}, &Bytes::Span::data);
  std::size_t unnamed = 0;
  const auto add_gap = [&](const std::byte* begin, const std::byte* end) {
    const bool is_padding = begin >= end || (begin + widest_padding > end &&
                                             std::all_of(begin, end, [](std::byte b) { return b == std::byte{0}; }));
    unnamed += is_padding ? 0 : static_cast<std::size_t>(end - begin);
  };
  for (std::size_t i = 0; i < tensors.files.size(); ++i) {
    if (std::ranges::count(tensors.context_files, i) != 0) continue;
    const Bytes& file = tensors.files[i].bytes();
    const std::byte* const end = file.data() + file.size();
    const std::byte* covered = file.data();
    auto range = std::ranges::lower_bound(ranges, covered, std::less{}, &Bytes::Span::data);
    for (; range != ranges.end() && std::less{}(range->data(), end); ++range) {
      const Bytes::Visit visit(file, {std::min(covered, range->data()), range->data() + range->size()});
      add_gap(covered, range->data());
      covered = range->data() + range->size();
    }
    add_gap(covered, end);
  }
  return unnamed;
}

std::vector<std::string_view> external_locations(const Source& source) {
  Set<std::string_view> locations(source.context_files);
  reading_protobuf(source.file, [&] {
    for (const TensorSite& site : source.tensors) {
      if (const TensorProto proto(site.message); proto.is_external) locations.insert(proto.location);
    }
  });
  return {locations.begin(), locations.end()};
}

}  // namespace congru::formats::onnx
