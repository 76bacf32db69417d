#include <fmt/format.h>

#include "loops/evaluator.hpp"

namespace congru::loops {
namespace {

Scalar scalar_at(const DenseAttr& tensor, std::size_t index) {
  if (tensor.type.dtype == DType::boolean) return tensor.at<bool>(index);
  if (kind_of(tensor.type.dtype) == DTypeKind::floating) return tensor.at<double>(index);
  return tensor.at<std::int64_t>(index);
}

template <class T>
Ref<DenseAttr> tensor_of(Context& context, const Region& region) {
  return DenseAttr::get(context, region.type,
                        *region.elements | std::views::transform([](const Scalar& s) { return std::get<T>(s); }));
}

void clear(const Region& region) {
  region.elements->assign(region.type.element_count(), converted(false, region.type.dtype));
}

template <class Table, class T>
void set_or_erase(Table& table, const Node* variable, const std::optional<T>& value) {
  value ? table.set(variable, *value) : void(table.erase(variable));
}

class Interpreter {
 public:
  explicit Interpreter(const IntrinsicHandler& intrinsics) : values_(intrinsics) {}

  Arguments run(Context& context, const Kernel& kernel, const Arguments& arguments) && {
    for (const Ref<>& parameter : kernel.parameters) pass(*parameter, arguments);
    frames_.push_back({kernel.body.get()});
    while (!frames_.empty()) {
      const Stmt* next = advance(frames_.back());
      next ? frames_.push_back({next}) : frames_.pop_back();
    }

    Arguments results;
    for (const Ref<>& parameter : kernel.parameters) {
      const auto* buffer = parameter.as<Buffer>();
      if (!buffer || buffer->access == Access::input) continue;
      const Region& region = values_.region(*buffer);
      const DTypeKind kind = kind_of(region.type.dtype);
      const auto pack = kind == DTypeKind::boolean    ? tensor_of<bool>
                        : kind == DTypeKind::floating ? tensor_of<double>
                                                      : tensor_of<std::int64_t>;
      results.set(buffer->name, pack(context, region));
    }
    return results;
  }

 private:
  struct Frame {
    const Stmt* stmt;
    std::size_t visits = 0;
    __int128_t next = 0;  // Of a loop. It cannot overflow.
    std::int64_t end = 0;
    std::int64_t step = 0;
    std::optional<std::int64_t> outer_iterator;
    std::optional<Region> outer_buffer;
  };

  TensorType type_of_buffer(const Buffer& buffer) {
    return {buffer.tensor.dtype,
            transform(buffer.tensor.shape, [&](const Ref<Expr>& size) { return values_.integer(size); })};
  }

  static Region allocate(TensorType type) {
    Region region{std::move(type), std::make_shared<std::vector<Scalar>>()};
    clear(region);
    return region;
  }

  void pass(const Node& parameter, const Arguments& arguments) {
    const auto* buffer = as<Buffer>(parameter);
    const auto* scalar = as<Param>(parameter);
    const String& name = buffer ? buffer->name : scalar->name;
    const TensorType type = buffer ? type_of_buffer(*buffer) : TensorType{scalar->type, {}};
    const Ref<DenseAttr> given = arguments.get(name).value_or(nullptr);
    const bool is_optional = buffer && (buffer->access == Access::output || buffer->access == Access::cache);
    if (given ? given->type != type : !is_optional) {
      throw Error(fmt::format("{} must be a {}, but is {}", quote(name), to_string(type),
                              given ? to_string(given->type) : "missing"));
    }
    if (!buffer) return values_.scalar_parameters.set(name, scalar_at(*given, 0));
    const Region region = allocate(type);
    for (std::size_t i = 0; given && i < region.elements->size(); ++i) (*region.elements)[i] = scalar_at(*given, i);
    values_.buffer_parameters.set(name, region);
  }

  /// Does a statement's work up to the next one inside it, which it returns. Null means that it is done.
  const Stmt* advance(Frame& frame) {
    const Stmt& stmt = *frame.stmt;
    const std::size_t visit = frame.visits++;
    if (const auto* sequence = as<StmtSeq>(stmt))
      return visit < sequence->stmts.size() ? sequence->stmts[visit].get() : nullptr;
    if (const auto* loop = as<For>(stmt)) return iterate(*loop, frame, visit == 0);
    if (const auto* definition = as<VarDef>(stmt)) return define(*definition, frame, visit == 0);
    if (visit != 0) return nullptr;
    if (const auto* branch = as<If>(stmt)) return (holds(branch->condition) ? branch->then : branch->otherwise).get();
    if (const auto* product = as<MatMul>(stmt)) return product->equivalent.get();
    if (const auto* guarded = as<Guarded>(stmt)) {
      if (as<Assert>(stmt) && !holds(guarded->condition)) throw Error("an assertion fails");
      return guarded->body.get();
    }
    execute(stmt);
    return nullptr;
  }

  bool holds(const Ref<Expr>& condition) { return std::get<bool>(values_.evaluate(condition)); }

  const Stmt* iterate(const For& loop, Frame& frame, bool is_first) {
    if (is_first) {
      frame.next = values_.integer(loop.begin);
      frame.end = values_.integer(loop.end);
      frame.step = values_.integer(loop.step);
      if (frame.step == 0) throw Error(fmt::format("the loop over {} has a step of zero", quote(loop.iterator->name)));
      frame.outer_iterator = values_.iterators.get(loop.iterator.get());
    }
    if (frame.step > 0 ? frame.next >= frame.end : frame.next <= frame.end) {
      set_or_erase(values_.iterators, loop.iterator.get(), frame.outer_iterator);
      return nullptr;
    }
    values_.iterators.set(loop.iterator.get(), static_cast<std::int64_t>(frame.next));
    frame.next += frame.step;
    return loop.body.get();
  }

  const Stmt* define(const VarDef& definition, Frame& frame, bool is_first) {
    const LocalBuffer& buffer = *definition.buffer;
    if (!is_first) {
      set_or_erase(values_.locals, &buffer, frame.outer_buffer);
      return nullptr;
    }
    TensorType type = type_of_buffer(buffer);
    const Region* target = definition.view_of ? &values_.region(*definition.view_of) : nullptr;
    if (target && target->type.element_count() != type.element_count()) {
      throw Error(
          fmt::format("{}, a {}, cannot view a {}", quote(buffer.name), to_string(type), to_string(target->type)));
    }
    frame.outer_buffer = values_.locals.get(&buffer);
    values_.locals.set(&buffer, target ? Region{std::move(type), target->elements} : allocate(std::move(type)));
    return definition.body.get();
  }

  void write(const Buffer& buffer, const Array<Ref<Expr>>& at, const Ref<Expr>& expr, std::optional<ReduceOp> op) {
    const std::vector<Scalar> indices = values_.evaluate(at);
    const Scalar value = values_.evaluate(expr);
    const Region& region = values_.region(buffer);
    Scalar& element = Evaluator::element(region, indices, buffer.name);
    element = op ? apply(binary_op(*op), region.type.dtype, element, value) : converted(value, region.type.dtype);
  }

  void execute(const Stmt& stmt) {
    if (const auto* store = as<Store>(stmt)) {
      write(*store->buffer, store->indices, store->value, std::nullopt);
    } else if (const auto* reduction = as<ReduceTo>(stmt)) {
      write(*reduction->buffer, reduction->indices, reduction->value, reduction->op);
    } else if (const auto* eval = as<Eval>(stmt)) {
      values_.evaluate(eval->expr);
    } else if (const auto* alloc = as<Alloc>(stmt)) {
      clear(values_.region(*alloc->buffer));
    } else if (const auto* free = as<Free>(stmt)) {
      values_.region(*free->buffer).elements->clear();
    } else if (const auto* mark = as<MarkVersion>(stmt)) {
      const Region& region = values_.region(*mark->buffer);
      values_.tapes.set(mark->tape, {region.type, std::make_shared<std::vector<Scalar>>(*region.elements)});
    } else {
      throw Error(fmt::format("{} cannot be run", type_of(stmt).name));
    }
  }

  Evaluator values_;
  std::vector<Frame> frames_;
};

}  // namespace

Arguments interpret(Context& context, const Kernel& kernel, const Arguments& arguments,
                    const IntrinsicHandler& intrinsics) {
  return Interpreter(intrinsics).run(context, kernel, arguments);
}

}  // namespace congru::loops
