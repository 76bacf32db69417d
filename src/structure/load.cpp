#include <fmt/format.h>

#include <congru/containers/array.hpp>
#include <congru/containers/map.hpp>
#include <congru/core/value.hpp>
#include <congru/structure/save.hpp>
#include <protozero/pbf_message.hpp>

#include "core/fields.hpp"
#include "structure/saved_format.hpp"

namespace congru::detail {
namespace {

using protozero::pbf_wire_type;
using protozero::tag_and_type;
using saved::Tag;
using saved::TypeTag;

constexpr auto sized = pbf_wire_type::length_delimited;

[[noreturn]] void fail_corrupt(std::string_view what) { throw Error(fmt::format("it is corrupt: {}", what)); }

std::string_view as_text(protozero::data_view view) { return {view.data(), view.size()}; }

/// A program can read these from a `Value` without ever having put one in.
template <class... Elements>
void declare_common_boxes() {
  ((void)node_type<Box<Array<Elements>>>(), ...);
  (void)node_type<Box<Map<String, Value>>>();
}

saved::Header read_header(const Bytes& file) {
  saved::Header header{};
  if (!file.empty()) std::memcpy(&header, file.data(), std::min(sizeof header, file.size()));
  const std::size_t compared = std::min(file.size(), saved::magic.size());
  if (std::string_view(header.magic, compared) != saved::magic.substr(0, compared)) throw Error("it is not saved IR");
  if (file.size() < sizeof header) throw Error("it is cut off inside its header");
  if (header.version != saved::version) {
    throw Error(fmt::format("it has format version {}, from a newer congru; this one reads {}", header.version,
                            saved::version));
  }
  if (header.file_size > file.size())
    throw Error(fmt::format("it is cut off: {} bytes of {}", file.size(), header.file_size));
  if (header.file_size < file.size()) fail_corrupt("more bytes follow its end");
  if (header.checksum != saved::checksum(file)) fail_corrupt("its checksum is wrong");
  if (header.message_size > file.size() - sizeof header) fail_corrupt("its message is longer than the file");
  return header;
}

const NodeType& read_type(protozero::pbf_message<TypeTag> entry) {
  std::string_view name;
  std::string_view layout;
  std::uint64_t identity = 0;
  while (entry.next()) {
    switch (entry.tag_and_type()) {
      case tag_and_type(TypeTag::name, sized):
        name = as_text(entry.get_view());
        break;
      case tag_and_type(TypeTag::identity, pbf_wire_type::varint):
        identity = entry.get_uint64();
        break;
      case tag_and_type(TypeTag::layout, sized):
        layout = as_text(entry.get_view());
        break;
      default:
        fail_corrupt("a type has an unknown field");
    }
  }
  const NodeType* type = find_type(name);
  if (!type) throw Error(fmt::format("it has the node type {}, which this program does not declare", quote(name)));
  if (signature(type->fields) != layout) {
    throw Error(fmt::format("{} was saved as {}, but is declared as {}", quote(name), printable(layout),
                            signature(type->fields)));
  }
  if (identity != static_cast<std::uint64_t>(type->identity))
    throw Error(fmt::format("{} was saved as another kind of node", quote(name)));
  return *type;
}

class Loader {
 public:
  void run(const FieldType& root, void* value, const Bytes& file) && {
    read_message(file, root);
    if (node_count_ > remaining()) fail_corrupt("it claims more nodes than it has");
    nodes_.reserve(node_count_);
    while (nodes_.size() < node_count_) {
      const NodeType& type = *entry(types_);
      nodes_.push_back(make_node(type, nullptr, [&](Node& node) { read(type.fields, &node); }));
    }
    read(root, value);
    if (remaining() != 0) fail_corrupt("more follows its root");
  }

 private:
  void read_message(const Bytes& file, const FieldType& root) {
    const saved::Header header = read_header(file);
    protozero::pbf_message<Tag> message(reinterpret_cast<const char*>(file.data()) + sizeof header,
                                        header.message_size);
    std::size_t payloads_end = sizeof header + header.message_size;
    std::string_view root_layout;
    while (message.next()) {
      switch (message.tag_and_type()) {
        case tag_and_type(Tag::type, sized):
          types_.push_back(&read_type(message.get_view()));
          break;
        case tag_and_type(Tag::string, sized):
          strings_.emplace_back(as_text(message.get_view()));
          break;
        case tag_and_type(Tag::payload_size, pbf_wire_type::varint): {
          Bytes& payload = payloads_.emplace_back(file.slice(saved::aligned(payloads_end), message.get_uint64()));
          payloads_end = saved::aligned(payloads_end) + payload.size();
          payload.own();
          (void)payload.hash();  // Once, for all the nodes that share it.
          break;
        }
        case tag_and_type(Tag::node_count, pbf_wire_type::varint):
          node_count_ = message.get_uint64();
          break;
        case tag_and_type(Tag::root_layout, sized):
          root_layout = as_text(message.get_view());
          break;
        case tag_and_type(Tag::words, sized): {
          const std::string_view words = as_text(message.get_view());
          next_ = words.data();
          end_ = words.data() + words.size();
          break;
        }
        default:
          fail_corrupt("it has an unknown field");
      }
    }
    if (root_layout != signature(root))
      throw Error(fmt::format("it holds a {}, not a {}", printable(root_layout), signature(root)));
  }

  [[nodiscard]] std::size_t remaining() const { return static_cast<std::size_t>(end_ - next_); }
  std::uint64_t word() { return protozero::decode_varint(&next_, end_); }

  template <class T>
  const T& entry(const std::vector<T>& table) {
    const std::uint64_t index = word();
    if (index >= table.size()) fail_corrupt("an index lies outside its table");
    return table[index];
  }

  void read_scalar(const FieldType& type, void* value) {
    const bool is_signed = type.kind == Kind::signed_integer;
    const std::uint64_t stored = word();
    const std::size_t bits = type.kind == Kind::boolean ? 1 : 8 * type.size;
    if (bits < 64 && stored >> bits != 0) fail_corrupt("a number does not fit its field");
    const std::uint64_t number = is_signed ? static_cast<std::uint64_t>(protozero::decode_zigzag64(stored)) : stored;
    std::memcpy(value, &number, type.size);
  }

  void read(const FieldType& type, void* value) {
    if (is_scalar(type.kind)) return read_scalar(type, value);
    if (type.kind == Kind::string) return void(*static_cast<String*>(value) = entry(strings_));
    if (type.kind == Kind::bytes) return void(*static_cast<Bytes*>(value) = entry(payloads_));
    if (type.kind == Kind::record && !type.parts.empty()) {
      for (const Field& field : type.parts) read(field.type, at(value, field));
      return;
    }
    const std::uint64_t number = word();
    if (type.kind == Kind::ref) {
      if (number > nodes_.size()) fail_corrupt("a node refers to one that does not come before it, as in a cycle");
      store_node(type, value, number == 0 ? nullptr : nodes_[nodes_.size() - number]);
    } else if (type.kind == Kind::choice) {
      if (number >= type.parts.size()) fail_corrupt("a variant has no such alternative");
      read(type.parts[number].type, type.emplace(value, number));
    } else if (number > remaining()) {
      fail_corrupt("a length passes its end");
    } else if (type.kind == Kind::std_string) {
      static_cast<std::string*>(value)->assign(std::exchange(next_, next_ + number), number);
    } else if (type.kind != Kind::record) {
      type.clear(value);
      for (std::uint64_t i = 0; i < number; ++i)
        type.append(value, [&](void* element) { read(element_type(type), element); });
    }
  }

  std::vector<const NodeType*> types_;
  std::vector<String> strings_;
  std::vector<Bytes> payloads_;
  std::vector<Ref<>> nodes_;
  std::uint64_t node_count_ = 0;
  const char* next_ = nullptr;
  const char* end_ = nullptr;
};

}  // namespace

void load(const FieldType& type, void* value, const Bytes& saved) {
  declare_common_boxes<Value, std::int64_t, double, String>();
  try {
    Loader().run(type, value, saved);
  } catch (const protozero::exception&) {
    throw Error("cannot load IR: it is corrupt: its encoding is malformed");
  } catch (const Error& error) {
    throw Error(fmt::format("cannot load IR: {}", error.what()));
  }
}

}  // namespace congru::detail
