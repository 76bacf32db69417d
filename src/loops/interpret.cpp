#include <fmt/format.h>

#include <algorithm>
#include <congru/core/interrupt.hpp>

#include "loops/evaluator.hpp"

namespace congru::loops {
namespace {

Region allocate(TensorType type) {
  const std::size_t count = type.element_count();
  return {std::move(type), std::make_shared<std::vector<Scalar>>(count)};
}

/// Calls `f` with the C++ type whose bits a Scalar of that type has.
template <class F>
auto with_carrier(DType type, const F& f) {
  if (is_float(type)) return f.template operator()<double>();
  return type == DType::u64 ? f.template operator()<std::uint64_t>() : f.template operator()<std::int64_t>();
}

template <class T>
void read_as(const DenseAttr& tensor, std::vector<Scalar>& elements) {
  std::vector<T> values(elements.size());
  tensor.read(std::span(values));
  std::ranges::transform(values, elements.begin(), [](T value) { return std::bit_cast<Scalar>(value); });
}

template <class T>
Ref<DenseAttr> tensor_of(Context& context, const Region& region) {
  return DenseAttr::get(context, region.type,
                        *region.elements | std::views::transform([](Scalar value) { return std::bit_cast<T>(value); }));
}

class Interpreter {
 public:
  Interpreter(const Kernel& kernel, const TypedIntrinsicHandler& intrinsics)
      : kernel_(kernel), program_(kernel), evaluator_{intrinsics} {}

  Arguments run(Context& context, const Arguments& arguments) && {
    for (const Ref<>& parameter : kernel_.parameters) pass(*parameter, arguments);
    start(program_.code(*kernel_.body));
    for (Pulse pulse; !frames_.empty(); pulse.step()) {
      const Code* next = advance(frames_.back());
      next ? start(*next) : frames_.pop_back();
    }

    Arguments results;
    for (const Ref<>& parameter : kernel_.parameters) {
      const auto* buffer = parameter.as<Buffer>();
      if (!buffer || buffer->access == Access::input) continue;
      const Region& region = program_.slot(*buffer).region;
      results.set(buffer->name,
                  with_carrier(region.type.dtype, [&]<class T>() { return tensor_of<T>(context, region); }));
    }
    return results;
  }

 private:
  using Is = Code::Is;

  struct Frame {
    const Code* stmt;
    std::size_t visits = 0;
    __int128_t next = 0;  // Of a loop. It cannot overflow.
    std::int64_t end = 0;
    std::int64_t step = 0;
    std::optional<Scalar> outer_iterator = {};
  };

  std::int64_t integer(const Code& expr) { return evaluator_.evaluate(expr).integer; }

  void pass(const Node& parameter, const Arguments& arguments) {
    const auto* buffer = as<Buffer>(parameter);
    const auto size = [&](const Ref<Expr>& expr) { return integer(program_.code(*expr)); };
    const TensorType type = buffer ? TensorType{buffer->tensor.dtype, transform(buffer->tensor.shape, size)}
                                   : TensorType{as<Param>(parameter)->type, {}};
    Slot& slot = program_.slot(parameter);
    const Ref<DenseAttr> given = arguments.get(slot.name).value_or(nullptr);
    const bool is_optional = buffer && (buffer->access == Access::output || buffer->access == Access::cache);
    if (given ? given->type != type : !is_optional) {
      throw Error(fmt::format("{} must be a {}, but is {}", quote(slot.name), to_string(type),
                              given ? to_string(given->type) : "missing"));
    }
    slot.region = allocate(type);
    if (given) with_carrier(type.dtype, [&]<class T>() { read_as<T>(*given, *slot.region.elements); });
    if (buffer) return;
    const Scalar value = slot.region.elements->front();
    slot.scalar = is_float(type.dtype) ? rounded(value.real(), type.dtype) : value;
  }

  [[gnu::always_inline]] void start(const Code& stmt) {
    if (stmt.is == Is::store || stmt.is == Is::reduce) return write(stmt);
    frames_.push_back({&stmt});
  }

  /// Does a statement's work up to the next one inside it, which it returns. Null means that it is done.
  [[gnu::always_inline]] const Code* advance(Frame& frame) {
    const Code& stmt = *frame.stmt;
    const std::size_t visit = frame.visits++;
    if (stmt.is == Is::loop) return iterate(stmt, frame, visit == 0);
    if (stmt.is == Is::sequence) return visit < stmt.parts.size() ? stmt.parts[visit] : nullptr;
    if (stmt.is == Is::definition) return define(stmt, visit == 0);
    return visit == 0 ? execute(stmt) : nullptr;
  }

  [[gnu::always_inline]] const Code* iterate(const Code& loop, Frame& frame, bool is_first) {
    if (is_first) {
      frame.next = integer(loop.part(0));
      frame.end = integer(loop.part(1));
      frame.step = integer(loop.part(2));
      if (frame.step == 0) throw Error(fmt::format("the loop over {} has a step of zero", quote(loop.slot->name)));
      frame.outer_iterator = loop.slot->scalar;
    }
    if (frame.step > 0 ? frame.next >= frame.end : frame.next <= frame.end) {
      loop.slot->scalar = frame.outer_iterator;
      return nullptr;
    }
    loop.slot->scalar = Scalar{static_cast<std::int64_t>(frame.next)};
    frame.next += frame.step;
    return loop.parts[3];
  }

  const Code* define(const Code& definition, bool is_first) {
    Region& region = definition.slot->region;
    if (!is_first) {
      region = std::move(outer_regions_.back());
      outer_regions_.pop_back();
      return nullptr;
    }
    TensorType type{definition.type, {}};
    for (std::size_t i = 0; i + 1 < definition.parts.size(); ++i) type.shape.push_back(integer(definition.part(i)));
    const Region* target = definition.source ? &region_of(*definition.source) : nullptr;
    if (target && (target->type.element_count() != type.element_count() || target->type.dtype != type.dtype)) {
      throw Error(fmt::format("{}, a {}, cannot view a {}", quote(definition.slot->name), to_string(type),
                              to_string(target->type)));
    }
    Region inner = target ? Region{std::move(type), target->elements} : allocate(std::move(type));
    outer_regions_.push_back(std::exchange(region, std::move(inner)));
    return definition.parts.back();
  }

  void write(const Code& stmt) {
    const std::size_t rank = stmt.parts.size() - 1;
    const auto write_at = [&](auto indices) __attribute__((always_inline)) {
      const Scalar given = evaluator_.evaluate(stmt.part(rank));
      Scalar& stored = element(*stmt.slot, indices);
      const DType type = stmt.slot->region.type.dtype;
      const Scalar value = converted(given, stmt.part(rank).type, type);
      stored = stmt.is == Is::reduce ? apply(stmt.binary, type, stored, value) : value;
    };
    with_rank(rank, [&]<std::size_t count>() { evaluator_.with_values<count>(stmt, rank, write_at); });
  }

  const Code* execute(const Code& stmt) {
    switch (stmt.is) {
      case Is::branch:
        return stmt.parts[integer(stmt.part(0)) != 0 ? 1 : 2];
      case Is::assertion:
        if (integer(stmt.part(0)) == 0) throw Error("an assertion fails");
        return stmt.parts[1];
      case Is::eval:
        (void)evaluator_.evaluate(stmt.part(0));
        break;
      case Is::alloc:
        region_of(*stmt.slot).elements->assign(stmt.slot->region.type.element_count(), {});
        break;
      case Is::free:
        region_of(*stmt.slot).elements->clear();
        break;
      case Is::mark_version:
        stmt.slot->region = region_of(*stmt.source);
        stmt.slot->region.elements = std::make_shared<std::vector<Scalar>>(*stmt.source->region.elements);
        break;
      default:
        throw Error(fmt::format("{} cannot be run", type_of(*stmt.node).name));
    }
    return nullptr;
  }

  const Kernel& kernel_;
  Program program_;
  Evaluator evaluator_;
  std::vector<Frame> frames_;
  std::vector<Region> outer_regions_;
};

}  // namespace

Arguments interpret(Context& context, const Kernel& kernel, const Arguments& arguments,
                    const IntrinsicHandler& intrinsics) {
  const auto by_format = [&](const Intrinsic& call, std::span<const Value> values) {
    return intrinsics(call.format, values);
  };
  return interpret_typed(context, kernel, arguments, intrinsics ? TypedIntrinsicHandler(by_format) : nullptr);
}

Arguments interpret_typed(Context& context, const Kernel& kernel, const Arguments& arguments,
                          const TypedIntrinsicHandler& intrinsics) {
  return Interpreter(kernel, intrinsics).run(context, arguments);
}

}  // namespace congru::loops
