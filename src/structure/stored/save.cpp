#include <congru/containers/map.hpp>
#include <congru/reflect/fold.hpp>
#include <congru/structure/save.hpp>
#include <protozero/pbf_builder.hpp>

#include "core/layout.hpp"
#include "structure/stored/saved_format.hpp"

namespace congru {
namespace detail {
namespace {

class Saver {
 public:
  std::string run(AnyView root) && {
    const auto write_node = [&](const Node& node, std::span<std::uint64_t> children) {
      write(types_.get_or_set(&type_of(node), types_.size()));
      next_child_ = children.data();
      write(type_of(node).fields, &node);
      return node_count_++;
    };
    auto fold = folder<std::uint64_t>(no_shortcut, write_node);
    next_child_ = fold.run(root).data();
    write(*root.type, root.data);
    return assemble(*root.type);
  }

 private:
  void write(std::uint64_t word) { protozero::add_varint_to_buffer(&words_, word); }

  void write(const FieldType& type, const void* value) {
    switch (type.kind) {
      case Kind::ref:
        return write(node_at(value) ? node_count_ - *next_child_++ : 0);
      case Kind::signed_integer:
        return write(protozero::encode_zigzag64(signed_value(type, value)));
      case Kind::boolean:
      case Kind::unsigned_integer:
      case Kind::floating:
        return write(scalar_bits(type, value));
      case Kind::string:
        return write(strings_.get_or_set(view_as<String>(value), strings_.size()));
      case Kind::std_string:
        // These cannot share their text when loaded, so a table would let a small file ask for much memory.
        write(view_as<std::string>(value).size());
        words_ += view_as<std::string>(value);
        return;
      case Kind::bytes:
        return write(payloads_.get_or_set(view_as<Bytes>(value), payloads_.size()));
      default:
        // Every value takes at least a word, so the size of a file bounds the number of its elements.
        if (type.contents || type.parts.empty()) write(type.contents ? type.count(value) : 0);
        each_part(type, value, [&](const FieldType& part, const void* address) { write(part, address); });
    }
  }

  void add_message(std::string& file, const FieldType& root) const {
    using namespace saved;
    protozero::pbf_builder<Tag> message(file);
    for (const auto& [type, index] : types_) {
      protozero::pbf_builder<TypeTag> entry(message, Tag::type);
      entry.add_string(TypeTag::name, type->name);
      entry.add_uint64(TypeTag::identity, static_cast<std::uint64_t>(type->identity));
      entry.add_string(TypeTag::layout, stored_layout(type->fields));
    }
    for (const auto& [string, index] : strings_) message.add_bytes(Tag::string, string.data(), string.size());
    for (const auto& [payload, index] : payloads_) message.add_uint64(Tag::payload_size, payload.size());
    message.add_uint64(Tag::node_count, node_count_);
    message.add_string(Tag::root_layout, stored_layout(root));
    if (words_.size() >> 32U != 0) fail("cannot save: the nodes take 4 GiB or more, apart from their payloads");
    message.add_bytes(Tag::words, words_);
  }

  [[nodiscard]] std::string assemble(const FieldType& root) const {
    std::string file(sizeof(saved::Header), '\0');
    add_message(file, root);
    saved::Header header{{}, saved::version, 0, file.size(), file.size() - sizeof header};
    saved::magic.copy(header.magic, sizeof header.magic);
    for (const auto& [payload, index] : payloads_) header.file_size = saved::aligned(header.file_size) + payload.size();
    file.reserve(header.file_size);
    for (const auto& [payload, index] : payloads_) {
      file.resize(saved::aligned(file.size()));
      if (!payload.empty()) file.append(reinterpret_cast<const char*>(payload.data()), payload.size());
    }
    std::memcpy(file.data(), &header, sizeof header);
    header.checksum = saved::checksum(Bytes::borrow(std::as_bytes(std::span(file))));
    std::memcpy(file.data(), &header, sizeof header);
    return file;
  }

  Map<const NodeType*, std::uint64_t> types_;
  Map<String, std::uint64_t> strings_;
  Map<Bytes, std::uint64_t> payloads_;
  std::string words_;
  std::uint64_t node_count_ = 0;
  const std::uint64_t* next_child_ = nullptr;
};

}  // namespace
}  // namespace detail

std::string save(AnyView root) { return detail::Saver().run(root); }

}  // namespace congru
