#include "formats/gguf_header.hpp"

#include <fmt/format.h>

#include <algorithm>
#include <congru/attr/element.hpp>
#include <congru/graph/words.hpp>

namespace congru::formats::gguf {
namespace {

constexpr std::size_t header_limit = std::size_t{1} << 30U;
constexpr std::size_t count_limit = std::size_t{1} << 20U;
constexpr std::size_t depth_limit = 16;
constexpr std::size_t rank_limit = 16;
constexpr std::size_t default_alignment = 32;

constexpr std::uint32_t boolean_type = 7, string_type = 8, array_type = 9;
/// By their numbers in a file. A boolean takes a byte.
constexpr DType value_types[] = {DType::u8,  DType::i8,  DType::u16,     DType::i16,    DType::u32,
                                 DType::i32, DType::f32, DType::boolean, DType::string, DType::string,
                                 DType::u64, DType::i64, DType::f64};

std::size_t size_of(std::uint32_t type) { return std::max<std::size_t>(1, bit_width(value_types[type]) / 8); }

class Cursor {
 public:
  explicit Cursor(const InputFile& file) : file_(file), rest_(file.keep(file.text().substr(0, header_limit))) {}

  [[nodiscard]] std::size_t position() const {
    return static_cast<std::size_t>(rest_.view().data() - file_.text().data());
  }

  std::string_view take(std::uint64_t count, std::size_t size = 1) {
    if (count > rest_.size() / size) {
      throw Error(file_.text().size() > header_limit
                      ? "its GGUF header passes the limit of 1 GiB, so it may be damaged"
                      : "its GGUF header runs past its end, so the file is cut off or damaged");
    }
    const std::string_view taken = rest_.view().substr(0, count * size);
    rest_.remove_prefix(taken.size());
    return taken;
  }

  template <class T>
  T number() {
    T value;
    take(sizeof value).copy(reinterpret_cast<char*>(&value), sizeof value);
    return value;
  }

  std::string_view string() { return take(number<std::uint64_t>()); }

  std::uint64_t count(std::string_view of_what) {
    const auto claimed = number<std::uint64_t>();
    if (claimed > count_limit)
      throw Error(fmt::format("it claims {} {}, and the limit is {}", claimed, of_what, count_limit));
    return claimed;
  }

  graph::Setting entry() {
    const std::size_t start = position();
    graph::Setting result;
    if (const std::uint32_t type = value_type(); type == string_type) {
      constexpr std::size_t longest = 60;
      const std::string_view text = string();
      result.text = quote(text.substr(0, longest)) + (text.size() > longest ? "..." : "");
    } else if (type == array_type) {
      result.text = "a list of " + graph::with_commas(skip_array(1));
    } else {
      const Bytes::Span bytes = as_bytes(take(size_of(type)));
      result.text = element_text(value_types[type], bytes.data(), 0);
      if (kind_of(value_types[type]) != DTypeKind::floating)
        result.number = read_bits(bytes.data(), 0, 8 * bytes.size());
    }
    result.encoded = file_.bytes().slice(start, position() - start);
    return result;
  }

  Tensor tensor() {
    const std::string_view name = string();
    const auto rank = number<std::uint32_t>();
    if (rank > rank_limit) throw Error(fmt::format("tensor {} claims {} dimensions", quote(name.substr(0, 100)), rank));
    std::vector<std::int64_t> shape(rank);
    std::generate(shape.rbegin(), shape.rend(), [&] { return number<std::int64_t>(); });
    return {name, Array<std::int64_t>(shape), number<std::uint32_t>(), number<std::uint64_t>()};
  }

 private:
  std::uint32_t value_type() {
    const auto type = number<std::uint32_t>();
    if (type >= std::size(value_types))
      throw Error(fmt::format("a key has the type {}, which GGUF does not define", type));
    return type;
  }

  std::uint64_t skip_array(std::size_t depth) {
    if (depth > depth_limit) throw Error(fmt::format("its lists nest more than {} deep", depth_limit));
    const std::uint32_t type = value_type();
    const auto length = number<std::uint64_t>();
    if (type != string_type && type != array_type) return take(length, size_of(type)), length;
    Cursor(*this).take(length, sizeof length);  // Each takes at least that, so a false length is refused at once.
    for (std::uint64_t i = 0; i < length; ++i) type == string_type ? void(string()) : void(skip_array(depth + 1));
    return length;
  }

  const InputFile& file_;
  FileText rest_;
};

void require_version(std::uint32_t version) {
  if (version == 2 || version == 3) return;
  if (version == 2U << 24U || version == 3U << 24U) throw Error("it is big-endian GGUF, which congru does not read");
  throw Error(fmt::format("it is GGUF of version {}, and congru reads 2 and 3", version));
}

void find_room(std::vector<Tensor>& tensors, std::string_view data) {
  // An empty tensor starts where the next one does.
  std::ranges::stable_sort(
      tensors, {}, [](const Tensor& one) { return std::pair(one.offset, std::ranges::count(one.shape, 0) == 0); });
  for (std::size_t i = 0; i < tensors.size(); ++i) {
    const std::uint64_t offset = tensors[i].offset;
    if (offset <= data.size())
      tensors[i].room = data.substr(offset, i + 1 < tensors.size() ? tensors[i + 1].offset - offset : data.size());
  }
}

/// What follows those types in a key's entry, whose sizes the Cursor has checked.
std::optional<std::string_view> value_after(const Header& header, std::string_view key,
                                            std::initializer_list<std::uint32_t> types) {
  const graph::Setting* entry = header.entries.lookup(key);
  const std::string_view prefix = as_text(std::as_bytes(std::span(types)));
  if (!entry || !as_text(entry->encoded.span()).starts_with(prefix)) return std::nullopt;
  return as_text(entry->encoded.span()).substr(prefix.size() + sizeof(std::uint64_t));  // A length comes first.
}

}  // namespace

std::optional<std::string_view> Header::text(std::string_view key) const {
  return value_after(*this, key, {string_type});
}

std::optional<std::string_view> Header::booleans(std::string_view key) const {
  return value_after(*this, key, {array_type, boolean_type});
}

std::optional<std::vector<std::string_view>> Header::texts(std::string_view key) const {
  std::optional<std::string_view> rest = value_after(*this, key, {array_type, string_type});
  if (!rest) return std::nullopt;
  std::vector<std::string_view> all;
  while (!rest->empty()) {
    std::uint64_t length = 0;
    rest->copy(reinterpret_cast<char*>(&length), sizeof length);
    all.push_back(rest->substr(sizeof length, length));
    rest->remove_prefix(sizeof length + all.back().size());
  }
  return all;
}

Header::Header(const InputFile& file) {
  if (!file.text().starts_with("GGUF")) throw Error("not a GGUF file");
  Cursor cursor(file);
  cursor.take(4);
  require_version(cursor.number<std::uint32_t>());
  const std::uint64_t tensor_count = cursor.count("tensors");
  for (std::uint64_t left = cursor.count("keys"); left != 0; --left) {
    const std::string_view key = cursor.string();
    if (entries.contains(key)) throw Error(fmt::format("it has the key {} twice", quote(key.substr(0, 100))));
    entries.set(key, cursor.entry());
  }
  while (tensors.size() < tensor_count) tensors.push_back(cursor.tensor());

  const std::uint64_t alignment =
      entries.contains("general.alignment") ? number("general.alignment").value_or(0) : default_alignment;
  if (!std::has_single_bit(alignment) || alignment > header_limit)
    throw Error("its general.alignment is not a power of two");
  const std::size_t start = (cursor.position() + alignment - 1) / alignment * alignment;
  find_room(tensors, file.text().substr(std::min(start, file.text().size())));
}

}  // namespace congru::formats::gguf
