// A term with wildcards is a literal `Pattern`. It is lowered one level at a time, to the same shapes as a pattern's
// parts, so it may be of any depth. What has no wildcard is left whole, for one `equal`.
#include <fmt/format.h>

#include <algorithm>
#include <congru/reflect/detail/agenda.hpp>
#include <congru/structure/print.hpp>

#include "structure/matching/fitting.hpp"
#include "structure/matching/program.hpp"
#include "structure/scopes/scopes.hpp"

namespace congru::detail {
namespace {

/// A part of a pattern, or else a value in a literal.
struct Shape {
  [[nodiscard]] bool is(Pattern::Is kind) const { return part && part->is == kind; }
  [[nodiscard]] Shape field(const FieldType& record, std::size_t index) const {
    return part ? Shape{part->parts[index].get()} : Shape{nullptr, at(value, record.parts[index]), literal};
  }

  const Pattern::Data* part;
  const void* value = nullptr;
  std::uint32_t literal = 0;  ///< Tells the literals of a pattern apart.
};

/// Where the matcher will find the value for a shape.
struct Site {
  const FieldType* type;
  Register base;
  std::uint32_t offset = 0;
  std::uint32_t path = 0;
  bool is_defining = false;
  bool is_optional = false;
  bool is_whole = false;  ///< It is inside a part that has no parts for the pattern's author.
  const Pattern::Data* part = nullptr;
};

/// The hole that takes all of what a part matches, or null.
const Pattern::Data* hole_for_all_of(const Pattern::Data* part) {
  using Is = Pattern::Is;
  for (; part->is != Is::hole; part = part->parts[0].get()) {
    if (part->is == Is::view) {
      part = part->parts[0].get();
      continue;
    }
    const bool is_box = part->is == Is::node && part->node_type->identity == Identity::box;
    const bool is_layouts = part->is == Is::either && part->type;
    if (!is_box && !is_layouts && part->is != Is::both && part->is != Is::alternative) return nullptr;
  }
  return part;
}

class Compiler {
 public:
  Compiler(Program& program, Sources sources) : program_(program) {
    new_label();  // For the instructions that have no target.
    if (sources == Sources::yes) paths_.emplace_back();
  }

  void run(const Shape& root) {
    lower(root, {&field_type<Ref<>>(), Program::root});
    for (Task task{}; agenda_.next(task);) perform(task);
    for (Instruction& instruction : program_.code.from(0)) instruction.target = labels_[instruction.target];
    if (root.part) mark_first_captures();
  }

 private:
  using Op = Instruction::Op;
  using Mode = Instruction::Mode;
  using Is = Pattern::Is;
  using Shapes = Stack<Shape, 8>;

  struct Task {
    enum class Does : std::uint8_t { lower, emit, label } does;
    Site site;
    Shape shape;
    Instruction instruction;
  };

  /// Code jumps only forwards, so no instruction comes after a later one.
  void mark_first_captures() {
    std::vector<bool> is_taken(program_.registers);
    for (Instruction& one : program_.code.from(0)) {
      if (one.op != Op::capture || (one.mode != Mode::plain && one.mode != Mode::absent)) continue;
      if (one.mode == Mode::plain && !is_taken[one.to] && one.type->kind == Kind::ref) one.mode = Mode::first;
      is_taken[one.to] = true;
    }
  }

  void perform(const Task& task) {
    if (task.does == Task::Does::emit) return append(task.instruction, task.site);
    if (task.does == Task::Does::label) {
      labels_[task.instruction.target] = static_cast<std::uint32_t>(program_.code.size());
      return;
    }
    lower_now(task.shape, task.site);
  }
  void lower_now(const Shape& shape, const Site& site) {
    const Agenda<Task>::Call call(agenda_);
    shape.part ? lower_part(*shape.part, site) : lower_literal(shape, site);
  }

  void lower(const Shape& shape, const Site& site) {
    agenda_.may_call() ? lower_now(shape, site) : agenda_.defer({Task::Does::lower, site, shape, {}});
  }
  // Inlined, the instruction is built where it will stay.
  [[gnu::always_inline]] void emit(Instruction instruction, const Site& site) {
    instruction.from = site.base;
    instruction.offset = site.offset;
    instruction.type = site.type;
    instruction.is_defining = site.is_defining;
    agenda_.may_call() ? append(instruction, site) : agenda_.defer({Task::Does::emit, site, {}, instruction});
  }
  std::uint32_t new_label() {
    labels_.push(0U);
    return static_cast<std::uint32_t>(labels_.size() - 1);
  }
  void place(std::uint32_t label) {
    const Task task{Task::Does::label, {}, {}, {.op = Op::jump, .target = label}};
    agenda_.may_call() ? perform(task) : agenda_.defer(task);
  }
  Register new_registers(Register count = 1) { return std::exchange(program_.registers, program_.registers + count); }

  /// `step()` is the text that it adds to the path.
  template <class Text>
  Site inside(Site site, const FieldType& type, Register base, std::size_t offset, const Text& step) {
    site.type = &type;
    site.base = base;
    site.offset = static_cast<std::uint32_t>(offset);
    if (paths_.empty() || site.is_whole) return site;
    paths_.push_back(paths_[site.path] + step());
    site.path = static_cast<std::uint32_t>(paths_.size() - 1);
    return site;
  }
  Site inside(const Site& site, const FieldType& type, Register base) {
    return inside(site, type, base, 0, [] { return ""; });
  }
  Site in_field(const Site& record, const Field& field) {
    return inside(record, field.type, record.base, record.offset + field.offset, [&] { return '.' + field.name; });
  }

  [[gnu::always_inline]] void append(const Instruction& instruction, const Site& site) {
    program_.code.push(instruction);
    if (!paths_.empty()) add_source(site);
    if (instruction.op == Op::scope && instruction.is_in_term) follow_scope(program_.code.back());
  }
  void add_source(const Site& site) { program_.sources.push_back({paths_[site.path], site.part}); }

  /// A variable of a literal is bound to the number of its binders so far.
  void follow_scope(const Instruction& instruction) {
    const auto bind = [&](const Node& variable) { variables_.bind(variable, variables_.binding(variable) + 1); };
    if (instruction.mode == Mode::define_variable) return bind(view_as<Node>(instruction.subject));
    if (instruction.mode == Mode::close) {
      variables_.restore(scope_depths_.back());
      return scope_depths_.pop();
    }
    scope_depths_.push(variables_.depth());
    if (instruction.mode != Mode::open_recursive) return;
    const Step scope = opening(*instruction.type, instruction.type->groups[instruction.least], instruction.subject);
    for (const Step& definition : forward_definitions(scope)) bind(definition.node());
  }

  Register register_of(const void* hole) {
    Register& known = holes_[hole];
    if (known == 0) known = new_registers();
    return known;
  }
  Register register_of(const Pattern::Data& hole, const Site& site) {
    const std::pair entry(&hole, register_of(&hole));
    if (site.is_optional && std::ranges::count(program_.optional_holes, entry) == 0)
      program_.optional_holes.push_back(entry);
    return entry.second;
  }
  void capture(const Pattern::Data& hole, const Site& site) {
    emit({.op = Op::capture, .to = register_of(hole, site), .subject = &hole}, site);
  }

  /// For `maybe(hole)`, so that the hole's other places must be absent too. `site` has a null base if this one is.
  void capture_absence(const Pattern::Data& optional, Site site) {
    const Pattern::Data* hole = hole_for_all_of(optional.parts[0].get());
    site.offset = 0;
    if (hole) emit({.op = Op::capture, .mode = Mode::absent, .to = register_of(hole), .subject = hole}, site);
  }

  /// What is taken whole may define variables. They hide those of the same name, and no pattern can name them.
  void hide(const Site& site) {
    if (site.is_defining && site.type->holds_nodes) emit({.op = Op::scope, .mode = Mode::hide}, site);
  }

  Site descend(Mode mode, const void* subject, const FieldType& type, const Site& site, std::size_t index = 0) {
    const Register to = new_registers(2);
    emit({.op = Op::descend, .mode = mode, .to = to, .least = static_cast<std::uint32_t>(index), .subject = subject},
         site);
    return inside(site, type, to);
  }

  /// `lower_one(index, site)` makes the code for each.
  template <class Lower>
  void lower_alternatives(std::size_t count, Site site, const Lower& lower_one) {
    const std::uint32_t end = new_label();
    site.is_optional = true;
    for (std::size_t i = 0; i + 1 < count; ++i) {
      const std::uint32_t next = new_label();
      emit({.op = Op::fork, .target = next}, site);
      lower_one(i, site);
      emit({.op = Op::jump, .target = end}, site);
      place(next);
    }
    lower_one(count - 1, site);
    place(end);
  }

  void lower_part(const Pattern::Data& part, Site site) {
    if (!site.is_whole) site.part = &part;
    site.is_whole |= part.is == Is::literal || part.is == Is::view || (part.is == Is::either && part.type);
    const FieldType& type = *site.type;
    const auto inner = [&](std::size_t index) { return Shape{part.parts[index].get()}; };
    switch (part.is) {
      case Is::hole:
        capture(part, site);
        [[fallthrough]];
      case Is::anything:
        return hide(site);
      case Is::literal:
        return lower({nullptr, part.literal.get(), ++literals_}, site);
      case Is::node:
        return lower_node(part, site);
      case Is::parts:
        return type.kind == Kind::record ? lower_record({&part}, site) : lower_list({&part}, site, Mode::plain);
      case Is::alternative:
        return lower(inner(0), descend(Mode::alternative, nullptr, type.parts[part.index].type, site, part.index));
      case Is::through:
        return lower(inner(0), descend(Mode::through, nullptr, type, site));
      case Is::only_use:
        return lower(inner(0), descend(Mode::only_use, nullptr, type, site));
      case Is::view:
        return lower(inner(0), descend(Mode::view, &part, type, site));
      case Is::both:
        // A hole that names a node must not hide the variables that the node defines.
        inner(0).is(Is::hole) ? capture(*inner(0).part, site) : lower(inner(0), site);
        return lower(inner(1), site);
      case Is::either:
      case Is::maybe:
        return lower_alternatives(part.parts.size(), site, [&](std::size_t i, const Site& own) {
          lower(inner(i), own);
          if (part.is == Is::maybe && i == 1) capture_absence(part, inside(own, type, Program::zero));
        });
      case Is::entries:
        for (std::size_t i = 0; i < part.parts.size(); i += 2) lower_entry(part.parts[i], part.parts[i + 1], site);
        return;
      case Is::rest:
      case Is::computed:
        fail("arithmetic stands in a replacement or a guard, and not in what is matched");
    }
  }

  void lower_entry(const Pattern& key, const Pattern& value, const Site& map) {
    const Field& field = element_type(*map.type).parts[1];
    const auto lower_present = [&](const Pattern& part, const Site& site) {
      const Register entry = descend(Mode::entry, key.get(), field.type, site).base;
      lower({part.get()}, inside(site, field.type, entry, field.offset, [&] { return '[' + to_string(key) + ']'; }));
    };
    if (value->is != Is::maybe) return lower_present(value, map);
    lower_alternatives(2, map, [&](std::size_t i, const Site& site) {
      if (i == 0) return lower_present(value->parts[0], site);
      capture_absence(*value.get(), descend(Mode::no_entry, key.get(), field.type, site));
    });
  }

  Site enter_node(const NodeType& type, const Site& site) {
    const Register to = new_registers();
    emit({.op = Op::node, .mode = type.hooks.create ? Mode::plain : Mode::derived, .to = to, .subject = &type}, site);
    return inside(site, type.fields, to);
  }

  void lower_node(const Pattern::Data& part, const Site& site) {
    const Site fields = enter_node(*part.node_type, site);
    if (!part.node_type->hooks.create) return hide(site);
    lower_record({&part}, fields);
    if (!part.finish) return;
    const Register to = part.is_one_value ? register_of(part, site) : Program::zero;
    emit({.op = Op::capture, .mode = Mode::finished, .to = to, .subject = &part}, site);
  }

  void lower_literal(const Shape& shape, const Site& site) {
    const FieldType& type = *site.type;
    if (type.kind == Kind::ref && node_at(shape.value)) return lower_term(shape, site);
    const Summary summary = type.holds_nodes ? summarize(type, shape.value) : Summary();
    if (!summary.has_wildcard && !(summary.is_open && site.is_defining))
      return emit({.op = Op::equal, .subject = shape.value}, site);
    if (type.kind == Kind::record) return lower_record(shape, site);
    if (is_container(type.kind))
      return lower_list(shape, site, type.kind == Kind::list ? Mode::plain : Mode::unordered);
    const AnyView held = held_by(type, shape.value);
    lower({nullptr, held.data, shape.literal},
          descend(Mode::alternative, nullptr, *held.type, site, type.count(shape.value)));
  }

  void lower_term(const Shape& shape, const Site& site) {
    const Node& term = *node_at(shape.value);
    const NodeType& type = type_of(term);
    if (type.identity == Identity::wildcard) {
      if (type.hooks.matches) descend(Mode::wildcard_test, &term, *site.type, site);
      emit({.op = Op::capture, .mode = Mode::wildcard, .to = register_of(&term), .subject = &term}, site);
      return hide(site);
    }
    const bool defines = is_open(term) && site.is_defining && !is_variable(term);
    if (!defines && (!summary_of(term).has_wildcard || has_identity(type)))
      return emit({.op = Op::equal, .subject = shape.value}, site);
    if (has_identity(type)) descend(Mode::same_node, &term, *site.type, site);
    if (!defines && is_repeat(shape, site)) return;
    lower_record({nullptr, &term, shape.literal}, enter_node(type, site));
  }

  /// A shared term binds all its wildcards at its first place, so at the others it is a repeated hole.
  bool is_repeat(const Shape& shape, const Site& site) {
    if (unremembered_ != 0) {
      --unremembered_;
      return false;
    }
    const Node& term = *node_at(shape.value);
    const auto [known, is_new] = shared_.enter({&term, variables_.exact_view(term), shape.literal});
    if (is_new) known = new_registers();
    emit({.op = Op::capture, .mode = Mode::shared, .to = known}, site);
    return !is_new;
  }

  void lower_record(const Shape& shape, Site site) {
    const FieldType& record = *site.type;
    for (std::size_t i = record.parts.size(); shape.part && i < shape.part->parts.size(); ++i)
      lower({shape.part->parts[i].get()}, in_field(site, field_at(record, i)));
    const Mode order = shape.part && shape.part->is_in_order ? Mode::plain
                       : record.commutes                     ? Mode::unordered_if_commuting
                                                             : Mode::unordered;
    Stack<std::pair<Register, bool>, 4> scopes;
    for (const FieldGroup& group : record.groups) {
      const Shape own = shape.field(record, group.part);
      const Field& field = record.parts[group.part];
      switch (group.is) {
        case FieldGroup::Is::field:
          lower(own, in_field(site, field));
          break;
        case FieldGroup::Is::ignored:
          if (shape.part) lower(own, in_field(outside_scopes(site), field));
          break;
        case FieldGroup::Is::pair:
          lower_pair(shape, site, group.part, order);
          break;
        case FieldGroup::Is::multiset:
          lower_multiset(own, in_field(site, field), order, &record);
          break;
        case FieldGroup::Is::definition:
          lower_definition(own, in_field(site, field));
          break;
        case FieldGroup::Is::open_scope:
          scopes.push({new_registers(), site.is_defining});
          emit({.op = Op::scope,
                .mode = group.is_recursive ? Mode::open_recursive : Mode::open,
                .is_in_term = !shape.part,
                .to = scopes.back().first,
                .least = static_cast<std::uint32_t>(&group - record.groups.data()),
                .subject = shape.value},
               site);
          site.is_defining = !group.is_recursive;
          break;
        case FieldGroup::Is::close_scope:
          emit({.op = Op::scope, .mode = Mode::close, .is_in_term = !shape.part, .to = scopes.back().first}, site);
          site.is_defining = scopes.back().second;
          scopes.pop();
      }
    }
  }

  static Site outside_scopes(Site site) {
    site.is_defining = false;
    return site;
  }

  void lower_definition(const Shape& shape, const Site& site) {
    const FieldType& type = *site.type;
    if (shape.part) {
      // The variables are bound first, and then matched as if they were uses.
      if (site.is_defining) emit({.op = Op::scope, .mode = Mode::define, .subject = shape.part}, site);
      return lower(shape, outside_scopes(site));
    }
    if (type.kind == Kind::ref) return lower_variable(shape, site);
    const auto count = static_cast<std::uint32_t>(type.count(shape.value));
    const Register list = new_registers(3);
    emit({.op = Op::list, .to = list, .least = count, .most = count}, site);
    for (std::size_t i = 0; i < count; ++i) {
      lower_variable({nullptr, element_at(type, type.data(shape.value), i), shape.literal},
                     inside(site, element_type(type), list, i * element_type(type).size, [] { return ""; }));
    }
  }

  /// At its definition in a term with wildcards.
  void lower_variable(const Shape& shape, const Site& site) {
    const Node* variable = node_at(shape.value);
    if (!variable || !site.is_defining) emit({.op = Op::equal, .subject = shape.value}, site);
    if (!variable || (!site.is_defining && !summary_of(*variable).has_wildcard)) return;
    lower_record({nullptr, variable, shape.literal}, enter_node(type_of(*variable), site));
    if (site.is_defining)
      emit({.op = Op::scope, .mode = Mode::define_variable, .is_in_term = true, .subject = variable}, site);
  }

  void lower_pair(const Shape& shape, const Site& site, std::size_t first, Mode order) {
    const FieldType& record = *site.type;
    const Field* pair = &record.parts[first];
    const Shape members[] = {shape.field(record, first), shape.field(record, first + 1)};
    const Site sites[] = {in_field(site, pair[0]), in_field(site, pair[1])};
    if (order == Mode::plain || (members[0].is(Is::anything) && members[1].is(Is::anything))) {
      lower(members[0], sites[0]);
      return lower(members[1], sites[1]);
    }
    const auto stride = static_cast<std::int32_t>(pair[1].offset - pair[0].offset);
    const Register list = new_registers(3);
    Site whole = sites[0];
    whole.type = nullptr;
    emit({.op = Op::list, .mode = order, .to = list, .stride = stride, .subject = &record}, whole);
    Register previous = Program::zero;
    for (std::size_t i = 0; i < 2; ++i)
      previous = lower_element(members[i], inside(sites[i], pair->type, list),
                               {.op = Op::element, .previous = previous, .stride = stride});
  }

  void lower_multiset(const Shape& shape, const Site& site, Mode order, const FieldType* record) {
    const auto lower_side = [&](std::size_t i, const Site& own) {
      lower_multiset({shape.part->parts[i].get()}, own, order, record);
    };
    if (shape.is(Is::either)) return lower_alternatives(shape.part->parts.size(), site, lower_side);
    if (shape.is(Is::both)) {
      lower_side(0, site);
      return lower_side(1, site);
    }
    shape.part && !shape.is(Is::parts) ? lower(shape, site) : lower_list(shape, site, order, record);
  }

  void lower_list(const Shape& shape, const Site& site, Mode order, const FieldType* record = nullptr) {
    const FieldType& type = element_type(*site.type);
    Shapes members;
    if (shape.part) {
      for (const Pattern& member : shape.part->parts) members.push({member.get()});
    } else {
      each_element(*site.type, shape.value, [&](const void* value) { members.push({nullptr, value, shape.literal}); });
    }
    const auto count_of = [&](Is kind) {
      return static_cast<std::uint32_t>(std::ranges::count_if(members, [&](const Shape& one) { return one.is(kind); }));
    };
    std::uint32_t rests = count_of(Is::rest);
    std::uint32_t optionals = count_of(Is::maybe);
    std::uint32_t singles = static_cast<std::uint32_t>(members.size()) - rests - optionals;
    if (rests > 1 && order == Mode::unordered) fail("a list that always commutes has room for one Rest");
    const bool is_fixed = rests + optionals == 0;
    const auto most = [&] { return rests != 0 ? Program::unbounded : singles + optionals; };
    const auto stride = static_cast<std::int32_t>(type.size);
    const Register list = new_registers(3);
    emit({.op = Op::list,
          .mode = order,
          .is_in_term = !shape.part,
          .to = list,
          .least = singles,
          .most = most(),
          .stride = stride,
          .subject = record},
         site);

    const std::uint32_t first = new_label();
    place(first);
    Register previous = Program::zero;
    std::vector<std::pair<const Pattern::Data*, Site>> optional_members;
    for (std::size_t i = 0; i < members.size(); ++i) {
      const bool is_in_place = is_fixed && order == Mode::plain;
      const Site own =
          inside(site, type, list, is_in_place ? i * type.size : 0, [&] { return fmt::format("[{}]", i); });
      --(members[i].is(Is::rest) ? rests : members[i].is(Is::maybe) ? optionals : singles);
      if (is_in_place) {
        lower(members[i], own);
        continue;
      }
      const bool is_ground = !shape.part && !summarize(type, members[i].value).has_wildcard;
      previous = lower_element(members[i], own,
                               {.op = Op::element,
                                .mode = is_ground ? Mode::ground : Mode::plain,
                                .previous = previous,
                                .least = singles,
                                .most = most(),
                                .stride = stride});
      if (members[i].is(Is::maybe)) optional_members.emplace_back(members[i].part, inside(own, type, previous - 1));
    }
    if (is_fixed && order == Mode::plain) return;
    emit({.op = Op::element, .mode = Mode::end, .target = first, .previous = previous, .stride = stride},
         inside(site, type, list));
    for (const auto& [optional, own] : optional_members) capture_absence(*optional, own);
  }

  /// Returns the register that has how many elements are then taken. The one before it has the element's address.
  Register lower_element(const Shape& member, Site site, Instruction instruction) {
    instruction.to = new_registers(2);
    instruction.target = new_label();
    instruction.is_in_term = !member.part;
    instruction.subject = member.part ? member.part : member.value;
    if (member.is(Is::maybe)) instruction.mode = Mode::optional;
    if (member.is(Is::rest)) {
      instruction.mode = Mode::rest;
      instruction.hole = register_of(*member.part, site);
    }
    emit(instruction, site);
    site.base = instruction.to;
    site.is_optional |= member.is(Is::maybe);
    if (!member.is(Is::rest)) lower(member.is(Is::maybe) ? Shape{member.part->parts[0].get()} : member, site);
    place(instruction.target);
    return instruction.to + 1;
  }

  Program& program_;
  Agenda<Task> agenda_;
  Stack<std::uint32_t, 8> labels_;
  Memo<const void*, Register> holes_;
  std::vector<std::string> paths_;  // Empty unless they are asked for.

  std::uint32_t literals_ = 0;
  int unremembered_ = 16;  // So that a small term needs no table.
  Memo<std::tuple<const Node*, std::uint64_t, std::uint32_t>, Register> shared_;
  Scopes variables_;
  Stack<std::size_t, 4> scope_depths_;
};

}  // namespace

void compile(const Pattern& pattern, Program& program, Sources sources) {
  Compiler(program, sources).run({pattern.get()});
}

void compile(const Node* const& term, Program& program) {
  Compiler(program, Sources::no).run({nullptr, static_cast<const void*>(&term)});
}

const Program& compile_once(const Pattern& pattern) {
  (void)fit(pattern, field_type<Ref<>>());
  auto program = std::make_unique<Program>();
  compile(pattern, *program);
  const Program* known = nullptr;
  const bool is_first =
      static_cast<const CompiledPattern*>(pattern.get())->program.compare_exchange_strong(known, program.get());
  return is_first ? *program.release() : *known;
}

}  // namespace congru::detail
