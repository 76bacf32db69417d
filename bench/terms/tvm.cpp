// tvm-ffi at its best: final types, raw pointers in callbacks, and a visit and a mutate hook for each inner node.
// As in TVM's own passes, the hooks pass over attributes, locations and the types of variables.
#include <tvm/ffi/container/array.h>
#include <tvm/ffi/container/map.h>
#include <tvm/ffi/extra/dataclass.h>
#include <tvm/ffi/extra/json.h>
#include <tvm/ffi/extra/serialization.h>
#include <tvm/ffi/extra/structural_equal.h>
#include <tvm/ffi/extra/structural_hash.h>
#include <tvm/ffi/extra/structural_key.h>
#include <tvm/ffi/extra/structural_mutate.h>
#include <tvm/ffi/reflection/registry.h>

#include <unordered_set>

#include "contest.hpp"

namespace bench {
namespace {

namespace ffi = tvm::ffi;
using ffi::ObjectRef;

constexpr const char* side = "tvm";

#define TVM_NODE(Type, kind)                                                          \
  static constexpr TVMFFISEqHashKind _type_s_eq_hash_kind = kTVMFFISEqHashKind##kind; \
  TVM_FFI_DECLARE_OBJECT_INFO_FINAL("bench." #Type, Type, TvmExpr)

struct TvmExpr : ffi::Object {
  TVM_FFI_DECLARE_OBJECT_INFO("bench.Expr", TvmExpr, ffi::Object);
};
struct TvmNum : TvmExpr {
  std::int64_t value = 0;
  TVM_NODE(TvmNum, TreeNode);
};
struct TvmSpan : TvmExpr {
  std::int64_t line = 0, column = 0;
  TVM_NODE(TvmSpan, TreeNode);
};
struct TvmType : TvmExpr {
  std::int64_t bits = 0;
  ffi::Array<std::int64_t> shape;
  TVM_NODE(TvmType, TreeNode);
};
struct TvmVar : TvmExpr {
  ffi::String name;
  ObjectRef type;
  TVM_NODE(TvmVar, FreeVar);
};

using Operands = ffi::Array<ObjectRef>;
using Attributes = ffi::Map<ffi::String, ffi::Any>;

/// A default-constructed container would allocate, so calls take theirs in a constructor.
#define TVM_CALL(Type, kind)                                                       \
  struct Type : TvmExpr {                                                          \
    Type() = default;                                                              \
    Type(ffi::String op, Operands operands, Attributes attributes, ObjectRef span) \
        : op(std::move(op)),                                                       \
          operands(std::move(operands)),                                           \
          attributes(std::move(attributes)),                                       \
          span(std::move(span)) {}                                                 \
    ffi::String op;                                                                \
    Operands operands;                                                             \
    Attributes attributes;                                                         \
    ObjectRef span;                                                                \
    TVM_NODE(Type, kind);                                                          \
  }
TVM_CALL(TvmCall, TreeNode);
TVM_CALL(TvmSharedCall, DAGNode);  // For graphs, where a tree node would be visited once for each path.

struct TvmLet : TvmExpr {
  ObjectRef value, var, body;
  TVM_NODE(TvmLet, TreeNode);
};

template <class Call>
struct Theirs {
  using Term = ObjectRef;
  static Term num(std::int64_t value) {
    auto node = ffi::make_object<TvmNum>();
    node->value = value;
    return Term(std::move(node));
  }
  static Term var() {
    auto type = ffi::make_object<TvmType>();
    type->bits = 32;
    type->shape = {8, 64};
    auto node = ffi::make_object<TvmVar>();
    node->name = "v";
    node->type = ObjectRef(std::move(type));
    return Term(std::move(node));
  }
  static Term call(Term first, Term second) {
    auto span = ffi::make_object<TvmSpan>();
    span->line = 12;
    span->column = 4;
    return Term(
        ffi::make_object<Call>("conv", Operands{std::move(first), std::move(second)},
                               Attributes{{"axis", 1}, {"strides", ffi::Array<std::int64_t>{1, 1}}, {"mode", "same"}},
                               ObjectRef(std::move(span))));
  }
  static Term let(Term value, Term var, Term body) {
    auto node = ffi::make_object<TvmLet>();
    node->value = std::move(value);
    node->var = std::move(var);
    node->body = std::move(body);
    return Term(std::move(node));
  }
};
using Trees = Theirs<TvmCall>;

template <class T>
const T& node_in(ffi::AnyView value) {
  return *static_cast<const T*>(value.as<ffi::Object>());
}

TVMFFIAny visit_let(ffi::StructuralVisitorObj* visitor, ffi::AnyView value) noexcept {
  const auto& let = node_in<TvmLet>(value);
  auto result = visitor->VisitExpected(let.value);
  if (result.is_err() || result.value().has_value())
    return ffi::detail::ExpectedUnsafe::MoveToTVMFFIAny(std::move(result));
  return ffi::detail::ExpectedUnsafe::MoveToTVMFFIAny(visitor->VisitExpected(let.body));
}

TVMFFIAny mutate_let(ffi::StructuralMutatorObj* mutator, ffi::AnyView value) noexcept {
  const auto& let = node_in<TvmLet>(value);
  auto a = mutator->Mutate(let.value);
  auto b = mutator->Mutate(let.body);
  if (a.UnchangedOrSameAs(let.value) && b.UnchangedOrSameAs(let.body)) return ffi::Unchanged().CopyToTVMFFIAny();
  return ffi::detail::AnyUnsafe::MoveAnyToTVMFFIAny(
      Trees::let(std::move(a).ValueOrUnchanged(ffi::AnyView(let.value)).cast<ObjectRef>(), let.var,
                 std::move(b).ValueOrUnchanged(ffi::AnyView(let.body)).cast<ObjectRef>()));
}

template <class Call>
TVMFFIAny visit_call(ffi::StructuralVisitorObj* visitor, ffi::AnyView value) noexcept {
  return ffi::detail::ExpectedUnsafe::MoveToTVMFFIAny(visitor->VisitExpected(node_in<Call>(value).operands));
}

template <class Call>
TVMFFIAny mutate_call(ffi::StructuralMutatorObj* mutator, ffi::AnyView value) noexcept {
  const auto& call = node_in<Call>(value);
  auto operands = mutator->Mutate(call.operands);
  if (operands.UnchangedOrSameAs(call.operands)) return ffi::Unchanged().CopyToTVMFFIAny();
  return ffi::detail::AnyUnsafe::MoveAnyToTVMFFIAny(ObjectRef(ffi::make_object<Call>(
      call.op, std::move(operands).ValueOrUnchanged(ffi::AnyView(call.operands)).template cast<Operands>(),
      call.attributes, call.span)));
}

/// A hook has to remember a shared node itself.
TVMFFIAny mutate_shared_call(ffi::StructuralMutatorObj* mutator, ffi::AnyView value) noexcept {
  if (value.as<ffi::Object>()->unique()) return mutate_call<TvmSharedCall>(mutator, value);
  const TVMFFIAny known = ffi::detail::ExpectedUnsafe::MoveToTVMFFIAny(mutator->VarRemapGetExpected(value));
  if (known.type_index != ffi::TypeIndex::kTVMFFINone) return known;
  const TVMFFIAny result = mutate_call<TvmSharedCall>(mutator, value);
  require(mutator->VarRemapSetExpected(value, ffi::AnyView::CopyFromTVMFFIAny(result)).is_ok());
  return result;
}

TVMFFIAny visit_var(ffi::StructuralVisitorObj* /*visitor*/, ffi::AnyView /*value*/) noexcept { return {}; }

TVMFFIAny mutate_var(ffi::StructuralMutatorObj* /*mutator*/, ffi::AnyView /*value*/) noexcept {
  return ffi::Unchanged().CopyToTVMFFIAny();
}

template <class T>
void add_hooks(decltype(&visit_let) visit, decltype(&mutate_let) mutate) {
  ffi::reflection::TypeAttrDef<T>()
      .attr("__s_visit__", reinterpret_cast<void*>(visit))
      .attr("__s_mutate__", reinterpret_cast<void*>(mutate));
}

template <class Call>
void declare_call(decltype(&mutate_let) mutate) {
  ffi::reflection::ObjectDef<Call>()
      .def_ro("op", &Call::op)
      .def_ro("operands", &Call::operands)
      .def_ro("attributes", &Call::attributes)
      .def_ro("span", &Call::span, ffi::reflection::AttachFieldFlag::SEqHashIgnore());
  add_hooks<Call>(visit_call<Call>, mutate);
}

TVM_FFI_STATIC_INIT_BLOCK() {
  using ffi::reflection::AttachFieldFlag;
  using ffi::reflection::ObjectDef;
  ObjectDef<TvmNum>().def_ro("value", &TvmNum::value);
  ObjectDef<TvmSpan>().def_ro("line", &TvmSpan::line).def_ro("column", &TvmSpan::column);
  ObjectDef<TvmType>().def_ro("bits", &TvmType::bits).def_ro("shape", &TvmType::shape);
  ObjectDef<TvmVar>().def_ro("name", &TvmVar::name, AttachFieldFlag::SEqHashIgnore()).def_ro("type", &TvmVar::type);
  ObjectDef<TvmLet>()
      .def_ro("value", &TvmLet::value)
      .def_ro("var", &TvmLet::var, AttachFieldFlag::SEqHashDefSimple())
      .def_ro("body", &TvmLet::body);
  add_hooks<TvmVar>(visit_var, mutate_var);
  add_hooks<TvmLet>(visit_let, mutate_let);
  declare_call<TvmCall>(mutate_call<TvmCall>);
  declare_call<TvmSharedCall>(mutate_shared_call);
}

using Outcome = ffi::Expected<ffi::UnchangedOr<ffi::Any>>;

template <class Callback>
auto mapped(const ObjectRef& term, const Callback& callback) {
  return ffi::StructuralMap<ffi::WalkOrder::kPostOrder>(term, callback);
}

}  // namespace

void enter_tvm(Contest& contest, Input input) {
  const ObjectRef x = Trees::var();
  const auto fresh = [=](std::int64_t last = 7) {
    return input.shape == Shape::graph ? build<Theirs<TvmSharedCall>>(input, x, last) : build<Trees>(input, x, last);
  };
  const ObjectRef a = fresh(), b = fresh(), other = fresh(8), five = Trees::num(5);
  const auto enter = [&](const char* work, const auto& job) { contest.enter(work, side, job); };
  require(ffi::StructuralEqual::Equal(a, b) && !ffi::StructuralEqual::Equal(a, other));

  contest.enter_make_and_free(side, fresh);
  enter("make, hash and free", [=] { return ffi::StructuralHash::Hash(fresh()); });
  for (const char* work : {"rewrite, no change", "mutate, no change", "the same with a Cursor"}) {
    enter(work, [=] {
      return mapped(
          a, [](const TvmNum* num) -> Outcome { return keep(num), ffi::UnchangedOr<ffi::Any>(ffi::Unchanged()); });
    });
  }
  enter("rewrite every leaf", [=] {
    return mapped(a, [](const TvmNum* num) -> ffi::Expected<ffi::Any> { return ffi::Any(Trees::num(num->value + 1)); });
  });
  enter("substitute", [=] {
    return ffi::StructuralMap<ffi::WalkOrder::kPreOrder>(a, [&](const TvmVar* var) -> Outcome {
      return var == x.get() ? ffi::UnchangedOr<ffi::Any>(ffi::Any(five)) : ffi::UnchangedOr<ffi::Any>(ffi::Unchanged());
    });
  });
  enter("structural_equal", [=] { return ffi::StructuralEqual::Equal(a, b); });
  enter("diff of one leaf", [=] { return ffi::StructuralEqual::GetFirstMismatch(a, other); });
  const auto saved = [=] { return ffi::json::Stringify(ffi::ToJSONGraph(a)); };
  enter("save", saved);
  enter("load", [json = saved()] { return ffi::FromJSONGraph(ffi::json::Parse(json)); });
  if (input.shape == Shape::graph) return;  // These two would follow every path.
  enter("walk", [=] {
    return ffi::StructuralWalk<ffi::WalkOrder::kPreOrder>(a, [](const TvmNum* num) -> ffi::Expected<ffi::WalkResult> {
      return keep(num->value), ffi::WalkResult::Advance();
    });
  });
  enter("to_string", [=] { return ffi::ReprPrint(a); });
}

void enter_tvm_calls(Contest& contest) {
  const auto a = tiny_terms<Trees>();
  const auto b = tiny_terms<Trees>();
  const std::vector<ffi::StructuralKey> keys(a.begin(), a.end());
  const std::vector<ffi::StructuralKey> twins(b.begin(), b.end());
  const auto enter = [&](const char* work, std::size_t expected, const auto& test) {
    contest.enter_calls(work, side, expected, test);
  };
  enter("as, of a leaf type", 750, [=](std::size_t i) { return a[i].as<TvmCall>(); });
  enter("as, of a base", 1000, [=](std::size_t i) { return a[i].as<TvmExpr>(); });
  enter("hash again", 1000, [=](std::size_t i) { return std::hash<ffi::StructuralKey>()(keys[i]) != 0; });
  enter("structural_equal of 1 to 5 nodes", 1000,
        [=](std::size_t i) { return ffi::StructuralEqual::Equal(a[i], b[i]); });
  enter("structural_equal, unequal", 0, [=](std::size_t i) { return ffi::StructuralEqual::Equal(a[i], b[999 - i]); });
  enter("StructuralSet hit", 1000,
        [twins, set = std::unordered_set(keys.begin(), keys.end())](std::size_t i) { return set.contains(twins[i]); });
}

}  // namespace bench
