// tvm-ffi at its best: final types, raw pointers in callbacks, and a visit and a mutate hook for each inner node.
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
struct TvmVar : TvmExpr {
  std::int64_t id = 0;
  TVM_NODE(TvmVar, FreeVar);
};
struct TvmSub : TvmExpr {
  ObjectRef lhs, rhs;
  TVM_NODE(TvmSub, TreeNode);
};
/// For graphs, where a tree node would be visited once for each path.
struct TvmSharedSub : TvmExpr {
  ObjectRef lhs, rhs;
  TVM_NODE(TvmSharedSub, DAGNode);
};
struct TvmLet : TvmExpr {
  ObjectRef value, var, body;
  TVM_NODE(TvmLet, TreeNode);
};

template <class Sub>
struct Theirs {
  using Term = ObjectRef;
  static Term num(std::int64_t value) {
    auto node = ffi::make_object<TvmNum>();
    node->value = value;
    return Term(std::move(node));
  }
  static Term var() { return Term(ffi::make_object<TvmVar>()); }
  static Term sub(Term lhs, Term rhs) {
    auto node = ffi::make_object<Sub>();
    node->lhs = std::move(lhs);
    node->rhs = std::move(rhs);
    return Term(std::move(node));
  }
  static Term let(Term value, Term var, Term body) {
    auto node = ffi::make_object<TvmLet>();
    node->value = std::move(value);
    node->var = std::move(var);
    node->body = std::move(body);
    return Term(std::move(node));
  }
};
using Trees = Theirs<TvmSub>;

/// A let's hooks pass over its variable, which these passes never change.
template <class T, auto first, auto second>
struct Hooks {
  static TVMFFIAny visit(ffi::StructuralVisitorObj* visitor, ffi::AnyView value) noexcept {
    const auto* node = static_cast<const T*>(value.as<ffi::Object>());
    auto result = visitor->VisitExpected(node->*first);
    if (result.is_err() || result.value().has_value())
      return ffi::detail::ExpectedUnsafe::MoveToTVMFFIAny(std::move(result));
    return ffi::detail::ExpectedUnsafe::MoveToTVMFFIAny(visitor->VisitExpected(node->*second));
  }

  static TVMFFIAny mutate(ffi::StructuralMutatorObj* mutator, ffi::AnyView value) noexcept {
    const auto* node = static_cast<const T*>(value.as<ffi::Object>());
    auto a = mutator->Mutate(node->*first);
    auto b = mutator->Mutate(node->*second);
    if (a.UnchangedOrSameAs(node->*first) && b.UnchangedOrSameAs(node->*second))
      return ffi::Unchanged().CopyToTVMFFIAny();
    auto copy = ffi::make_object<T>();
    (*copy).*first = std::move(a).ValueOrUnchanged(ffi::AnyView(node->*first)).template cast<ObjectRef>();
    (*copy).*second = std::move(b).ValueOrUnchanged(ffi::AnyView(node->*second)).template cast<ObjectRef>();
    if constexpr (std::is_same_v<T, TvmLet>) copy->var = node->var;
    return ffi::detail::AnyUnsafe::MoveAnyToTVMFFIAny(ObjectRef(std::move(copy)));
  }

  /// A hook has to remember a shared node itself.
  static TVMFFIAny mutate_once(ffi::StructuralMutatorObj* mutator, ffi::AnyView value) noexcept {
    if (value.as<ffi::Object>()->unique()) return mutate(mutator, value);
    const TVMFFIAny known = ffi::detail::ExpectedUnsafe::MoveToTVMFFIAny(mutator->VarRemapGetExpected(value));
    if (known.type_index != ffi::TypeIndex::kTVMFFINone) return known;
    const TVMFFIAny result = mutate(mutator, value);
    require(mutator->VarRemapSetExpected(value, ffi::AnyView::CopyFromTVMFFIAny(result)).is_ok());
    return result;
  }

  static void add() {
    ffi::reflection::TypeAttrDef<T>()
        .attr("__s_visit__", reinterpret_cast<void*>(&visit))
        .attr("__s_mutate__", reinterpret_cast<void*>(std::is_same_v<T, TvmSharedSub> ? &mutate_once : &mutate));
  }
};

TVM_FFI_STATIC_INIT_BLOCK() {
  using ffi::reflection::AttachFieldFlag;
  using ffi::reflection::ObjectDef;
  ObjectDef<TvmNum>().def_ro("value", &TvmNum::value);
  ObjectDef<TvmVar>().def_ro("id", &TvmVar::id, AttachFieldFlag::SEqHashIgnore());
  ObjectDef<TvmSub>().def_ro("lhs", &TvmSub::lhs).def_ro("rhs", &TvmSub::rhs);
  ObjectDef<TvmSharedSub>().def_ro("lhs", &TvmSharedSub::lhs).def_ro("rhs", &TvmSharedSub::rhs);
  ObjectDef<TvmLet>()
      .def_ro("value", &TvmLet::value)
      .def_ro("var", &TvmLet::var, AttachFieldFlag::SEqHashDefSimple())
      .def_ro("body", &TvmLet::body);
  Hooks<TvmSub, &TvmSub::lhs, &TvmSub::rhs>::add();
  Hooks<TvmLet, &TvmLet::value, &TvmLet::body>::add();
  Hooks<TvmSharedSub, &TvmSharedSub::lhs, &TvmSharedSub::rhs>::add();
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
    return input.shape == Shape::graph ? build<Theirs<TvmSharedSub>>(input, x, last) : build<Trees>(input, x, last);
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
  enter("as, of a leaf type", 750, [=](std::size_t i) { return a[i].as<TvmSub>(); });
  enter("as, of a base", 1000, [=](std::size_t i) { return a[i].as<TvmExpr>(); });
  enter("hash again", 1000, [=](std::size_t i) { return std::hash<ffi::StructuralKey>()(keys[i]) != 0; });
  enter("structural_equal of 1 to 5 nodes", 1000,
        [=](std::size_t i) { return ffi::StructuralEqual::Equal(a[i], b[i]); });
  enter("structural_equal, unequal", 0, [=](std::size_t i) { return ffi::StructuralEqual::Equal(a[i], b[999 - i]); });
  enter("StructuralSet hit", 1000,
        [twins, set = std::unordered_set(keys.begin(), keys.end())](std::size_t i) { return set.contains(twins[i]); });
}

}  // namespace bench
