// Each saved type gets a Plan, which says where its saved fields go in today's declaration. Nodes were saved children
// first, so one loop makes them all. A node that the program cannot have is passed over, and that refusal spreads to
// the nodes that need it. It is an error only if it reaches the root: a field that is gone may have been its only user.
#include <fmt/format.h>

#include <congru/containers/map.hpp>
#include <congru/core/interrupt.hpp>
#include <congru/core/text.hpp>
#include <congru/structure/save.hpp>
#include <deque>
#include <protozero/pbf_message.hpp>

#include "core/enumerators.hpp"
#include "core/layout.hpp"
#include "structure/stored/load_plan.hpp"
#include "structure/stored/saved_format.hpp"

namespace congru::detail {
namespace {

using protozero::pbf_wire_type;
using protozero::tag_and_type;
using saved::Tag;
using saved::TypeTag;

constexpr auto sized = pbf_wire_type::length_delimited;

[[noreturn]] void fail_corrupt(std::string_view what) { throw Error(fmt::format("it is corrupt: {}", what)); }

std::string_view as_text(protozero::data_view view) { return {view.data(), view.size()}; }

saved::Header read_header(const Bytes& file) {
  saved::Header header{};
  if (!file.empty()) std::memcpy(&header, file.data(), std::min(sizeof header, file.size()));
  const std::size_t compared = std::min(file.size(), saved::magic.size());
  if (std::string_view(header.magic, compared) != saved::magic.substr(0, compared)) throw Error("it is not saved IR");
  if (file.size() < sizeof header) throw Error("it is cut off inside its header");
  if (header.version == 0 || header.version > saved::version) {
    throw Error(fmt::format("it has format version {}, from a newer congru; this one reads up to {}", header.version,
                            saved::version));
  }
  if (header.file_size > file.size())
    throw Error(fmt::format("it is cut off: {} bytes of {}", file.size(), header.file_size));
  if (header.file_size < file.size()) fail_corrupt("more bytes follow its end");
  if (header.checksum != saved::checksum(file)) fail_corrupt("its checksum is wrong");
  if (header.message_size > file.size() - sizeof header) fail_corrupt("its message is longer than the file");
  return header;
}

struct SavedType {
  const NodeType* type;
  Plan plan;
  std::string refusal = {};  ///< Why the program cannot have such a node. That only matters if it needs one.
};

/// Ends the making of a node that holds one which the program cannot have.
struct Refused {};

/// The plan points into `layouts`.
SavedType read_type(protozero::pbf_message<TypeTag> entry, std::deque<FieldType>& layouts, SavedText text) {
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
  const FieldType& fields = layouts.emplace_back(parse_layout(layout));
  if (identity == static_cast<std::uint64_t>(Identity::box)) {
    const NodeType& box = box_for(fields, text);
    return {&box, make_plan(fields, &box.fields, box.name, text)};
  }
  try {
    const NodeType* type = find_type(name);
    if (!type) throw Error(fmt::format("it has the node type {}, which this program does not declare", quote(name)));
    if (identity != static_cast<std::uint64_t>(type->identity))
      throw Error(fmt::format("{} was saved as another kind of node", quote(name)));
    Plan plan = make_plan(fields, &type->fields, type->name, text);
    plan.unsaved.clear();  // A new node has its defaults already.
    return {type, std::move(plan)};
  } catch (const Error& error) {
    return {nullptr, make_plan(fields, nullptr, {}, text), error.what()};
  }
}

class Loader {
 public:
  explicit Loader(SavedText text) : text_(text) {}

  void run(const FieldType& root, void* value, const Bytes& file, const saved::Header& header) && {
    const Plan root_plan = read_message(file, header, root);
    if (node_count_ > remaining()) fail_corrupt("it claims more nodes than it has");
    nodes_.reserve(node_count_);
    try {
      for (Pulse pulse; nodes_.size() < node_count_; pulse.step()) nodes_.push_back(read_node(entry(types_)));
      read(root_plan, value);
      if (!refusal_ && remaining() != 0) fail_corrupt("more follows its root");
    } catch (const std::exception&) {
      // Version 1 does not say enough to pass over every type, and the keys of a map may all have become null.
      if (refusals_.empty()) throw;
      throw Error(*refusals_.begin()->second);
    }
    if (refusal_) throw Error(*refusal_);
  }

 private:
  /// Null if the program cannot have it.
  Ref<> read_node(const SavedType& saved) {
    if (!saved.type) {
      refusals_.set(nodes_.size(), &saved.refusal);
      read(saved.plan, nullptr);
      return nullptr;
    }
    try {
      return make_node(*saved.type, nullptr, [&](Node& node) {
        read(saved.plan, &node);
        if (refusal_) throw Refused();
      });
    } catch (const Refused&) {
      refusals_.set(nodes_.size(), std::exchange(refusal_, nullptr));
      return nullptr;
    }
  }

  Plan read_message(const Bytes& file, const saved::Header& header, const FieldType& root) {
    protozero::pbf_message<Tag> message(reinterpret_cast<const char*>(file.data()) + sizeof header,
                                        header.message_size);
    std::size_t payloads_end = sizeof header + header.message_size;
    std::string_view root_layout;
    while (message.next()) {
      switch (message.tag_and_type()) {
        case tag_and_type(Tag::type, sized):
          types_.push_back(read_type(message.get_view(), layouts_, text_));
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
    return make_plan(layouts_.emplace_back(parse_layout(root_layout)), &root, "its root", text_);
  }

  [[nodiscard]] std::size_t remaining() const { return static_cast<std::size_t>(end_ - next_); }
  std::uint64_t word() { return protozero::decode_varint(&next_, end_); }

  template <class T>
  const T& entry(const std::vector<T>& table) {
    const std::uint64_t index = word();
    if (index >= table.size()) fail_corrupt("an index lies outside its table");
    return table[index];
  }

  void read_scalar(const Plan& plan, void* value) {
    const FieldType& type = *plan.saved;
    const std::uint64_t stored = word();
    const std::size_t bits = type.kind == Kind::boolean ? 1 : 8 * type.size;
    if (bits < 64 && stored >> bits != 0) fail_corrupt("a number does not fit its field");
    if (!value) return;
    const bool is_signed = type.kind == Kind::signed_integer;
    std::uint64_t number = is_signed ? static_cast<std::uint64_t>(protozero::decode_zigzag64(stored)) : stored;
    if (plan.renumbers) number = renumbered(type, *plan.declared, scalar_bits(type, &number));
    std::memcpy(value, &number, type.size);
  }

  std::size_t length() {
    const std::uint64_t number = word();
    if (number > remaining()) fail_corrupt("a length passes its end");
    return number;
  }

  void read_text(const Plan& plan, void* value) {
    const String* shared = plan.stored_as == Kind::string ? &entry(strings_) : nullptr;
    const std::size_t size = shared ? 0 : length();
    const std::string_view text = shared ? shared->view() : std::string_view(std::exchange(next_, next_ + size), size);
    if (value && plan.declared->kind == Kind::string) *static_cast<String*>(value) = shared ? *shared : String(text);
    if (value && plan.declared->kind == Kind::std_string) *static_cast<std::string*>(value) = text;
  }

  void read_elements(const Plan& plan, void* value) {
    const auto read_one = [&](void* element) { read(plan.parts[0], element); };
    if (value) plan.declared->clear(value);
    for (std::size_t count = length(); count != 0; --count)
      value ? plan.declared->append(value, read_one) : read_one(nullptr);
  }

  /// With a null `value`, it passes over what was saved.
  void read(const Plan& plan, void* value) {
    const Kind kind = plan.stored_as;
    if (is_scalar(kind)) return read_scalar(plan, value);
    if (is_text(kind)) return read_text(plan, value);
    if (is_container(kind)) return read_elements(plan, value);
    if (kind == Kind::record) {
      if (plan.parts.empty()) word();
      for (const Plan& part : plan.parts)
        read(part, part.declared ? static_cast<std::byte*>(value) + part.offset : nullptr);
      for (const Field* field : plan.unsaved) {
        const AnyView fallback(field->type, at(plan.declared->defaults.get(), *field));
        assign(field->type, at(value, *field), fallback, Enums::by_number);
      }
    } else if (kind == Kind::bytes) {
      const Bytes& payload = entry(payloads_);
      if (value) *static_cast<Bytes*>(value) = payload;
    } else if (const std::uint64_t number = word(); kind == Kind::ref) {
      if (number > nodes_.size()) fail_corrupt("a node refers to one that does not come before it, as in a cycle");
      if (value && number != 0 && !nodes_[nodes_.size() - number]) refusal_ = refusals_.at(nodes_.size() - number);
      if (value && !refusal_) store_node(*plan.declared, value, number == 0 ? nullptr : nodes_[nodes_.size() - number]);
    } else {
      if (number >= plan.parts.size()) fail_corrupt("a variant has no such alternative");
      read(plan.parts[number], value ? plan.declared->emplace(value, number) : nullptr);
    }
  }

  SavedText text_;
  std::deque<FieldType> layouts_;
  std::vector<SavedType> types_;
  std::vector<String> strings_;
  std::vector<Bytes> payloads_;
  std::vector<Ref<>> nodes_;
  Map<std::size_t, const std::string*> refusals_;  // For the nodes that are null.
  const std::string* refusal_ = nullptr;           // Of a node in the value that is being read.
  std::uint64_t node_count_ = 0;
  const char* next_ = nullptr;
  const char* end_ = nullptr;
};

void load_any_version(const FieldType& type, void* value, const Bytes& file) {
  const saved::Header header = read_header(file);
  if (header.version != 1) return Loader(SavedText::exact).run(type, value, file, header);
  std::exception_ptr first_failure;
  for (const SavedText text : {SavedText::as_declared, SavedText::as_declared_but_std_in_boxes}) {
    try {
      return Loader(text).run(type, value, file, header);
    } catch (const std::exception&) {
      if (!first_failure) first_failure = std::current_exception();
    }
  }
  std::rethrow_exception(first_failure);
}

}  // namespace

void load(const FieldType& type, void* value, const Bytes& saved) {
  try {
    load_any_version(type, value, saved);
  } catch (const protozero::exception&) {
    throw Error("cannot load IR: it is corrupt: its encoding is malformed");
  } catch (const Error& error) {
    throw Error(fmt::format("cannot load IR: {}", error.what()));
  }
}

}  // namespace congru::detail
