#include <fmt/ranges.h>

#include <congru/containers/convert.hpp>
#include <congru/containers/set.hpp>
#include <nlohmann/json.hpp>

#include "formats/format_table.hpp"
#include "formats/meter.hpp"
#include "formats/weights.hpp"

namespace congru::formats {
namespace {

using Json = nlohmann::json;

constexpr std::size_t header_limit = 100'000'000;  // The official reader's.
constexpr std::size_t depth_limit = 16;

std::optional<DType> element_type(std::string_view name) {
  using enum DType;
  static constexpr std::pair<std::string_view, DType> types[] = {{"BOOL", boolean},
                                                                 {"U8", u8},
                                                                 {"I8", i8},
                                                                 {"U16", u16},
                                                                 {"I16", i16},
                                                                 {"U32", u32},
                                                                 {"I32", i32},
                                                                 {"U64", u64},
                                                                 {"I64", i64},
                                                                 {"F16", f16},
                                                                 {"BF16", bf16},
                                                                 {"F32", f32},
                                                                 {"F64", f64},
                                                                 {"C64", complex64},
                                                                 {"F4", f4e2m1},
                                                                 {"F6_E2M3", f6e2m3},
                                                                 {"F6_E3M2", f6e3m2},
                                                                 {"F8_E4M3", f8e4m3fn},
                                                                 {"F8_E4M3FNUZ", f8e4m3fnuz},
                                                                 {"F8_E5M2", f8e5m2},
                                                                 {"F8_E5M2FNUZ", f8e5m2fnuz},
                                                                 {"F8_E8M0", f8e8m0}};
  const auto* found = std::ranges::find(types, name, [](const auto& entry) { return entry.first; });
  return found == std::end(types) ? std::nullopt : std::optional(found->second);
}

/// Refuses what a parsed document could not show: a key that is given twice, and nesting without end.
struct JsonChecker : Json::json_sax_t {
  bool null() override { return true; }
  bool boolean(bool /*value*/) override { return true; }
  bool number_integer(number_integer_t /*value*/) override { return true; }
  bool number_unsigned(number_unsigned_t /*value*/) override { return true; }
  bool number_float(number_float_t /*value*/, const string_t& /*text*/) override { return true; }
  bool string(string_t& /*value*/) override { return true; }
  bool binary(binary_t& /*value*/) override { return true; }
  bool start_array(std::size_t size) override { return start_object(size); }
  bool end_array() override { return end_object(); }
  bool start_object(std::size_t /*size*/) override {
    if (open.size() == depth_limit) throw Error(fmt::format("its JSON nests more than {} deep", depth_limit));
    open.emplace_back();
    return true;
  }
  bool end_object() override {
    open.pop_back();
    return true;
  }
  bool key(string_t& name) override {
    if (!open.back().insert(name)) throw Error(fmt::format("its JSON has the key {} twice", quote(name)));
    return true;
  }
  bool parse_error(std::size_t /*position*/, const std::string& /*token*/, const Json::exception& cause) override {
    constexpr std::size_t longest = 200;  // The message may quote a token of any length.
    const std::string_view message = cause.what();
    throw Error(fmt::format("its JSON is malformed: {}", message.substr(message.find(' ') + 1, longest)));
  }

  std::vector<Set<String>> open;
};

Json parse_object(std::string_view text) {
  if (text.size() > header_limit) throw Error("its JSON is longer than 100 MB");
  JsonChecker checker;
  Json::sax_parse(text, &checker);
  Json document = Json::parse(text);
  if (!document.is_object()) throw Error("its JSON is not an object");
  return document;
}

std::vector<std::size_t> sizes_in(const Json& entry, const char* key) {
  const auto list = entry.find(key);
  if (list == entry.end() || !list->is_array() || !std::ranges::all_of(*list, &Json::is_number_unsigned)) {
    throw Error(fmt::format("its {} is not a list of sizes", key));
  }
  return *list;
}

struct Entry {
  std::string name;
  std::size_t begin;
  std::size_t end;
  std::optional<TensorType> type;  // Null for an element type that is newer than congru.
  std::string description;
  Bytes payload;
};

Entry read_entry(const std::string& name, const Json& entry) {
  const std::vector<std::size_t> offsets = sizes_in(entry, "data_offsets");
  const std::vector<std::size_t> shape = sizes_in(entry, "shape");
  if (offsets.size() != 2 || offsets[0] > offsets[1]) throw Error("its data_offsets are not a start and an end");
  if (!entry.contains("dtype") || !entry["dtype"].is_string()) throw Error("it has no dtype");
  const std::string dtype = entry["dtype"];
  Entry result{name, offsets[0], offsets[1], {}, fmt::format("tensor of type {} [{}]", dtype, fmt::join(shape, ",")),
               {}};
  const std::optional<DType> known = element_type(dtype);
  if (!known) return result;
  const TensorType type{*known, to<Array<std::int64_t>>(shape)};
  if (raw_size(type) != result.end - result.begin) {
    throw Error(fmt::format("{} takes {} bytes, but its range has {}", to_string(type), raw_size(type),
                            result.end - result.begin));
  }
  result.type = type;
  return result;
}

/// What the official reader refuses, and this one could read.
void require_official(std::string_view text, const Json& header, const std::vector<Entry>& entries) {
  // The JSON parser takes a NUL for the end.
  if (text.find('\0') != std::string_view::npos) throw Error("its header has other bytes after the JSON");
  const Json metadata = header.value("__metadata__", Json());
  if (!metadata.is_null() && !(metadata.is_object() && std::ranges::all_of(metadata, &Json::is_string)))
    throw Error("its __metadata__ is not a map from text to text");
  for (const Entry& entry : entries) {
    if (entry.type && entry.type->dtype != DType::boolean &&
        entry.type->element_count() * bit_width(entry.type->dtype) % 8 != 0)
      throw Error(fmt::format("tensor {}: {} ends in the middle of a byte", quote(entry.name), to_string(*entry.type)));
  }
}

using HeaderCheck = void (*)(std::string_view text, const Json& header, const std::vector<Entry>& entries);

std::vector<Entry> read_header(const InputFile& file, HeaderCheck check, Map<String, String>& metadata) {
  const std::string_view text = file.text();
  std::uint64_t header_size = 0;
  const std::size_t first = text.find_first_not_of(" \t\r\n", sizeof header_size);
  if (first == std::string_view::npos || text[first] != '{') throw Error("not a safetensors file");
  std::memcpy(&header_size, text.data(), sizeof header_size);
  if (header_size > text.size() - sizeof header_size)
    throw Error("its header runs past its end, so the file is cut off or damaged");
  const std::string_view data = text.substr(sizeof header_size + header_size);

  const Json header = parse_object(text.substr(sizeof header_size, header_size));
  std::vector<Entry> entries;
  for (const auto& [name, entry] : header.items()) {
    if (name == "__metadata__") {
      for (const auto& [key, value] : entry.items()) metadata.set(key, value.dump());
      continue;
    }
    try {
      entries.push_back(read_entry(name, entry));
    } catch (const Error& error) {
      throw Error(fmt::format("tensor {}: {}", quote(name), error.what()));
    }
  }
  check(text.substr(sizeof header_size, header_size), header, entries);
  std::ranges::stable_sort(entries, {}, [](const Entry& entry) { return std::pair(entry.begin, entry.end); });
  std::size_t end = 0;
  for (Entry& entry : entries) {
    if (entry.begin != end)
      throw Error(
          fmt::format("tensor {} {}", quote(entry.name), entry.begin < end ? "overlaps another" : "follows a gap"));
    end = entry.end;
    if (end > data.size())
      throw Error(fmt::format("tensor {} runs past the end, so the file is cut off", quote(entry.name)));
    entry.payload = file.slice(data.substr(entry.begin, end - entry.begin));
  }
  if (end != data.size()) throw Error(fmt::format("{} bytes follow its last tensor", data.size() - end));
  return entries;
}

Map<String, String> weight_map_of(const InputFile& index) {
  const Json document = parse_object(utf8_body(index.text()));
  const auto weight_map = document.find("weight_map");
  if (weight_map == document.end() || !weight_map->is_object())
    throw Error("not an index of shards: it has no weight_map");
  Map<String, String> locations;
  for (const auto& [name, shard] : weight_map->items()) {
    if (!shard.is_string()) throw Error(fmt::format("the shard of {} is not a file name", quote(name)));
    locations.set(name, shard.get_ref<const std::string&>());
  }
  return locations;
}

class Reader {
 public:
  Reader(const Reading& reading, HeaderCheck check) : reading_(reading), check_(check) {}

  graph::Model read() && {
    const ReadOptions& options = reading_.options;
    has_extension(reading_.file.path(), ".json") ? add_shards(reading_.file)
                                                 : add_file(reading_.file, [](const std::string&) { return true; });
    graph::Model model;
    model.metadata = metadata_;
    std::size_t total = 0;
    for (const Entry& entry : entries_) total += entry.payload.size();
    Meter meter(options.progress, "reading", total);
    Context context;  // Its own: see DenseReader.
    DenseReader dense(context, options);
    for (const Entry& entry : entries_) {
      Ref<Attr> value;
      if (entry.type && options.structure_only && !is_structural(*entry.type))
        value = context.make<graph::ElidedAttr>(*entry.type);
      if (entry.type && !value) value = dense.read(entry.name, *entry.type, entry.payload);
      if (!value) value = context.make<graph::OpaqueAttr>(entry.description, entry.payload);
      model.weights.push_back({entry.name, std::move(value), entry.payload.size()});
      meter.advance(entry.payload.size());
    }
    edit_provenance(model).known_twins = dense.twins;
    record_files(model, std::move(files_));
    return model;
  }

 private:
  void add_file(const InputFile& file, FunctionRef<bool(const std::string&)> counts) {
    files_.push_back(file);
    explaining_errors(file, [&] {
      for (Entry& entry : read_header(file, check_, metadata_)) {
        if (!counts(entry.name)) continue;
        if (!names_.insert(entry.name))
          throw Error(fmt::format("tensor {} is in another shard too, and the index does not say which counts",
                                  quote(entry.name)));
        entries_.push_back(std::move(entry));
      }
    });
  }

  /// Where several shards have a tensor, the one that the index names counts.
  void add_shards(const InputFile& index) {
    explaining_errors(index, [&] {
      const Map<String, String> locations = weight_map_of(index);
      Map<String, String> real_paths;
      for (const auto& [name, location] : locations) {
        if (!real_paths.contains(location)) real_paths.set(location, resolve_beside(index.path(), location).string());
      }
      for (const String& real : Set<String>(real_paths | std::views::values)) {
        add_file(reading_.open(real.str()), [&](const std::string& name) {
          return !locations.contains(name) || real_paths.at(locations.at(name)) == real;
        });
      }
      for (const auto& [name, location] : locations) {
        if (!names_.contains(name)) throw Error(fmt::format("tensor {} is not in {}", quote(name), quote(location)));
      }
    });
  }

  const Reading& reading_;
  HeaderCheck check_;
  Map<String, String> metadata_;
  std::vector<InputFile> files_;
  std::vector<Entry> entries_;
  Set<String> names_;
};

}  // namespace

graph::Model read_safetensors(const Reading& reading) { return Reader(reading, require_official).read(); }

graph::Model read_lax_safetensors(const Reading& reading) {
  return Reader(reading, [](std::string_view, const Json&, const std::vector<Entry>&) {}).read();
}

std::vector<std::string> shards_named_by(const fs::path& index) {
  const std::string name = index.filename();
  const fs::path kind = fs::path(name.substr(0, name.find(".index."))).extension();
  if (kind == ".bin" || kind == ".h5" || kind == ".msgpack") return {};  // The shards of PyTorch, TensorFlow and Flax.
  const InputFile file(index);
  std::vector<std::string> shards;
  try {
    const Map<String, String> locations = weight_map_of(file);
    for (const String& shard : Set<String>(locations | std::views::values)) shards.push_back(shard.str());
  } catch (const Error& error) {
    if (kind == ".safetensors") throw Error(index.string() + ": " + error.what());
  }
  return shards;
}

}  // namespace congru::formats
