#include <tvm/ffi/extra/json.h>
#include <tvm/ffi/extra/serialization.h>
#include <tvm/ffi/extra/structural_equal.h>
#include <tvm/ffi/extra/structural_hash.h>
#include <tvm/ffi/extra/structural_visit.h>
#include <tvm/ffi/reflection/registry.h>

#include <congru/congru.hpp>

#include "race.hpp"

namespace bench {
namespace {

namespace ffi = tvm::ffi;

struct Expr : congru::Node {};
struct Num : Expr {
  std::int64_t value;
  CONGRU_NODE("bench.Num", value);
};
struct Sub : Expr {
  congru::Ref<Expr> lhs, rhs;
  CONGRU_NODE("bench.Sub", lhs, rhs);
};

struct TvmNum : ffi::Object {
  std::int64_t value = 0;
  static constexpr TVMFFISEqHashKind _type_s_eq_hash_kind = kTVMFFISEqHashKindTreeNode;
  TVM_FFI_DECLARE_OBJECT_INFO_FINAL("bench.Num", TvmNum, ffi::Object);
};
struct TvmSub : ffi::Object {
  ffi::ObjectRef lhs, rhs;
  static constexpr TVMFFISEqHashKind _type_s_eq_hash_kind = kTVMFFISEqHashKindTreeNode;
  TVM_FFI_DECLARE_OBJECT_INFO_FINAL("bench.Sub", TvmSub, ffi::Object);
};

constexpr std::int64_t leaves = 50'000;
constexpr std::int64_t nodes = 2 * leaves - 1;

congru::Ref<Expr> our_tree(std::int64_t first = 0, std::int64_t last = leaves) {
  if (last - first == 1) return congru::make<Num>(first);
  return congru::make<Sub>(our_tree(first, (first + last) / 2), our_tree((first + last) / 2, last));
}

ffi::ObjectRef tvm_tree(std::int64_t first = 0, std::int64_t last = leaves) {
  if (last - first == 1) {
    auto number = ffi::make_object<TvmNum>();
    number->value = first;
    return ffi::ObjectRef(std::move(number));
  }
  ffi::ObjectRef lhs = tvm_tree(first, (first + last) / 2);
  ffi::ObjectRef rhs = tvm_tree((first + last) / 2, last);
  auto difference = ffi::make_object<TvmSub>();
  difference->lhs = std::move(lhs);
  difference->rhs = std::move(rhs);
  return ffi::ObjectRef(std::move(difference));
}

/// What the work returns is freed after the clock stops.
template <class Ours, class Theirs>
void compare(const std::string& work, double target, const Ours& ours, const Theirs& theirs) {
  const auto measure = [](const auto& job) {
    std::optional<decltype(job())> result;
    const double time = nanoseconds([&] { result.emplace(job()); });
    keep(&result);
    return per(time, nodes);
  };
  race(work, "ns", [&] { return measure(ours); }, {{"tvm", [&] { return measure(theirs); }, target}}, 15);
}

void run() {
  ffi::reflection::ObjectDef<TvmNum>().def_ro("value", &TvmNum::value);
  ffi::reflection::ObjectDef<TvmSub>().def_ro("lhs", &TvmSub::lhs).def_ro("rhs", &TvmSub::rhs);
  const std::array ours{our_tree(), our_tree()};
  const std::array theirs{tvm_tree(), tvm_tree()};
  if (!structural_equal(ours[0], ours[1]) || !ffi::StructuralEqual::Equal(theirs[0], theirs[1])) std::abort();

  compare(
      "build, then hash once", 3,
      [] {
        const auto tree = our_tree();
        return std::pair(tree, structural_hash(tree));
      },
      [] {
        const ffi::ObjectRef tree = tvm_tree();
        return std::pair(tree, ffi::StructuralHash::Hash(tree));
      });
  compare(
      "hash again", 0, [&] { return structural_hash(ours[0]); }, [&] { return ffi::StructuralHash::Hash(theirs[0]); });
  compare(
      "compare equal trees", 5, [&] { return structural_equal(ours[0], ours[1]); },
      [&] { return ffi::StructuralEqual::Equal(theirs[0], theirs[1]); });

  const auto our_other =
      congru::rewrite(ours[1], [](const Num& n) { return n.value == leaves - 1 ? congru::make<Num>(-1) : nullptr; });
  const ffi::ObjectRef their_other = tvm_tree();
  const ffi::Object* last = their_other.get();
  while (last->IsInstance<TvmSub>()) last = static_cast<const TvmSub*>(last)->rhs.get();
  const_cast<TvmNum*>(static_cast<const TvmNum*>(last))->value = -1;
  compare(
      "compare trees whose last leaf differs", 0, [&] { return structural_equal(ours[0], our_other); },
      [&] { return ffi::StructuralEqual::Equal(theirs[0], their_other); });

  std::int64_t sum = 0;
  compare(
      "walk", 3, [&] { return congru::walk(ours[0], [&](const Num& n) { sum += n.value; }); },
      [&] {
        return ffi::StructuralWalk<ffi::WalkOrder::kPreOrder>(theirs[0],
                                                              [&](const TvmNum* n) -> ffi::Expected<ffi::WalkResult> {
                                                                sum -= n->value;
                                                                return ffi::WalkResult::Advance();
                                                              });
      });
  if (sum != 0) std::abort();  // Both saw the same leaves.

  const auto tvm_save = [&] { return ffi::json::Stringify(ffi::ToJSONGraph(theirs[0])); };
  const std::string saved = congru::save(ours[0]);
  const ffi::String json = tvm_save();
  compare("save", 5, [&] { return congru::save(ours[0]); }, tvm_save);
  compare(
      "load", 5, [&] { return congru::load<Expr>(saved); }, [&] { return ffi::FromJSONGraph(ffi::json::Parse(json)); });
}

}  // namespace
}  // namespace bench

int main() { bench::run(); }
