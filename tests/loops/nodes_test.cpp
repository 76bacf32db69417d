#include <congru/core/fields.hpp>
#include <congru/loops.hpp>

#include "loops/every_node.hpp"
#include "support/checks.hpp"

namespace test {
namespace {

using namespace congru;
using namespace congru::loops;

/// Changes one leaf, handle or list below `value`. `choice` picks among ways, since a node refuses some.
void change(const FieldType& type, void* value, int choice) {
  static const Array<Ref<>> nodes{make<IntConst>(77),
                                  make<FloatConst>(7.5),
                                  make<BoolConst>(false),
                                  make<BoolConst>(true),
                                  make<Eval>(make<IntConst>(7)),
                                  input("other", DType::f32, {1, 1}).buffer,
                                  output("other", DType::f32, {1}).buffer,
                                  output("other", DType::f32, {1, 1}).buffer,
                                  output("other", DType::i32, {1}).buffer,
                                  output("other", DType::boolean, {}).buffer,
                                  param("other")};
  if (type.kind == Kind::ref)
    return detail::store_node(type, value, nodes[static_cast<std::size_t>(choice) % nodes.size()]);
  if (type.kind == Kind::string) return void(*static_cast<String*>(value) = "changed");
  if (type.label && type.size == sizeof(DType))
    return void(*static_cast<DType*>(value) = choice % 2 == 0 ? DType::f64 : DType::i16);
  if (detail::is_scalar(type.kind)) return void(*static_cast<std::uint8_t*>(value) ^= 1U);
  if (type.kind == Kind::record) return change(type.parts[0].type, detail::at(value, type.parts[0]), choice);
  if (type.kind == Kind::choice) return change(type.parts[1].type, type.emplace(value, 1), choice);
  if (type.count(value) == 0)
    return type.append(value, [&](void* element) { change(detail::element_type(type), element, choice); });
  bool is_first = true;
  type.edit(value, [&](void* element) {
    if (std::exchange(is_first, false)) change(detail::element_type(type), element, choice);
  });
}

/// A field of a node, or of a struct inside it.
struct Site {
  std::string name;
  const FieldType* type;
  bool counts;
  std::function<void(void*, FieldType::Writer)> reach;
};

void add_sites(std::vector<Site>& sites, const Site& outer, const void* value) {
  const FieldType& type = *outer.type;
  if (type.kind == Kind::record) {
    for (const Field& field : type.parts) {
      const auto reach = [reach = outer.reach, &field](void* node, FieldType::Writer write) {
        reach(node, [&](void* record) { write(detail::at(record, field)); });
      };
      // Derived fields cannot be changed, and a bound variable counts through its own fields.
      if (field.name == "facts" || (field.name == "op" && field.role == Role::ignored) || field.role == Role::binder)
        continue;
      add_sites(sites, {outer.name + '.' + field.name, &field.type, outer.counts && field.role != Role::ignored, reach},
                detail::at(value, field));
    }
  } else if (type.kind == Kind::choice && type.parts[1].type.kind == Kind::record && type.count(value) == 1) {
    const auto reach = [reach = outer.reach, &type](void* node, FieldType::Writer write) {
      reach(node, [&](void* optional) { write(const_cast<void*>(type.data(optional))); });
    };
    add_sites(sites, {outer.name, &type.parts[1].type, outer.counts, reach}, type.data(value));
  } else if (type.kind == Kind::list && type.parts[0].type.kind == Kind::record && type.count(value) == 1) {
    const auto reach = [reach = outer.reach, &type](void* node, FieldType::Writer write) {
      reach(node, [&](void* list) { type.edit(list, write); });
    };
    add_sites(sites, {outer.name, &type.parts[0].type, outer.counts, reach}, type.data(value));
  } else {
    sites.push_back(outer);
  }
}

/// A variable is compared at a binder, since by itself it equals nothing else.
Ref<> closed(const Ref<>& node) {
  const Ref<Expr> zero = make<IntConst>(0);
  if (const auto* iterator = node.as<Var>()) return make<For>(ref_to(*iterator), zero, zero, zero, block({}));
  if (const auto* buffer = node.as<LocalBuffer>()) return make<VarDef>(ref_to(*buffer), block({}));
  return node;
}

TEST(LoopNodes, EveryFieldCountsUnlessItIsANameOrATag) {
  Set<std::string> kinds;
  Set<std::string> fields;
  Set<std::string> changed_fields;
  Set<std::string> ignored;
  walk(parse(every_node), [&](const Node& node) {
    const NodeType& type = type_of(node);
    kinds.insert(type.name);
    std::vector<Site> sites;
    add_sites(sites, {type.name, &type.fields, true, [](void* self, FieldType::Writer write) { write(self); }}, &node);
    for (const Site& site : sites) {
      fields.insert(site.name);
      if (!site.counts)
        ignored.insert(site.name.ends_with("tag.id") || site.name.ends_with("tag.labels") ? "tag" : site.name);
      for (int choice = 0; choice < 11; ++choice) {
        Ref<> other;
        error_of([&] {
          other = modified(
              node, [&](Node& copy) { site.reach(&copy, [&](void* value) { change(*site.type, value, choice); }); });
        });
        if (!other || to_string(other) == to_string(ref_to(node))) continue;
        const Ref<> a = closed(ref_to(node));
        const Ref<> b = closed(other);
        const Array<Ref<>> free = free_variables(Array<Ref<>>{a, b});
        EXPECT_NE(structural_equal(a, b), site.counts) << site.name;
        EXPECT_NE(fingerprint(a, free) == fingerprint(b, free), site.counts) << site.name;
        changed_fields.insert(site.name);
      }
    }
  });
  std::size_t declared = 0;
#define COUNT_NODE(T) ++declared;
  CONGRU_DETAIL_LOOPS_EXPR_NODES(COUNT_NODE) CONGRU_DETAIL_LOOPS_STMT_NODES(COUNT_NODE);
  EXPECT_EQ(kinds.size(), declared);
  for (const std::string& field : fields) EXPECT_TRUE(changed_fields.contains(field)) << field << " was never changed";
  EXPECT_EQ(ignored, (Set<std::string>{"tag", "loops.Kernel.name", "loops.Var.name", "loops.LocalBuffer.name",
                                       "loops.Any.name", "loops.AnyExpr.name"}));
}

TEST(LoopNodes, OnlyCommutativeOperatorsSwapAndNothingReassociates) {
  using enum BinaryOp;
  for (int code = 0; code <= static_cast<int>(logical_or); ++code) {
    const auto op = static_cast<BinaryOp>(code);
    const DType type = op >= logical_and ? DType::boolean : op == real_div ? DType::f32 : DType::i32;
    const Ref<Expr> node = make_binary(op, param("a", type), param("b", type));
    EXPECT_EQ(node.as<Binary>()->op, op);
    EXPECT_EQ(structural_equal(node, make_binary(op, param("b", type), param("a", type))),
              (Set<BinaryOp>{add, mul, min, max, eq, ne, logical_and, logical_or}.contains(op)));
  }
  const auto a = param("a");
  const auto b = param("b");
  EXPECT_FALSE(structural_equal((a + b) + 1, a + (b + 1)) || structural_equal(a<b, b> a));
}

TEST(Builders, ReadLikeTheMathematics) {
  const auto n = param("n");
  const Indexed a = input("a", DType::f32, {n, n});
  const Indexed c = output("c", DType::f32, {n});
  const Ref<Stmt> body = loop("i", n, [&](const Ref<Expr>& i) {
    return local("sum", DType::f32, {}, [&](const Indexed& sum) {
      return block({loop("k", n, [&](const Ref<Expr>& k) { return reduce(sum, ReduceOp::add, a[i][k] * a[k][i]); }),
                    when(i > 0, store(c[i], maximum(sum / 2.0, -a[0][0])))});
    });
  });
  EXPECT_EQ(to_text(*kernel("trace", body)), R"(kernel trace(n: i64, a: input f32[n, n], c: output f32[n]) {
  for i in 0..n {
    var sum: f32;
    for k in 0..n {
      sum += a[i, k] * a[k, i];
    }
    if i > 0 {
      c[i] = max(sum / 2.0, -1 * a[0, 0]);
    }
  }
}
)");
  EXPECT_EQ(tag_of(*with_tag(*body, {"outer", {}})).id, "outer");
  EXPECT_EQ(to_text(*body.as<For>()->trip_count()), "max(ceil_div(n - 0, 1), 0)");
}

TEST(Builders, ExplainAWrongRankOrType) {
  const Indexed a = input("a", DType::f32, {2, 2});
  const Indexed c = output("c", DType::i32, {2});
  EXPECT_ERROR(a[0] + 1, R"("a" has rank 2, but is given 1 index)");
  EXPECT_ERROR(a[0][0.5] + 1, "an index must be an integer, not f64");
  EXPECT_ERROR(store(c[0], a[0][0]), R"("c" holds i32, but the value is f32; cast it)");
  EXPECT_ERROR(store(a[0][0], 1), "is an input");
  EXPECT_ERROR(c[0] / 2, "floor_div");
  EXPECT_ERROR(a[0][0] % 2, "'%' takes integers, not f32");
  EXPECT_ERROR(when(c[0], block({})), "a condition must be a bool, not i32");
  EXPECT_ERROR(sqrt(c[0]), "'sqrt' takes a float, not i32");
  EXPECT_ERROR(kernel("k", store(c[0], param("c"))), R"(two parameters are named "c")");
  EXPECT_EQ(facts_of(*(a[0][0] * 2.0 + c[0])).type, DType::f32);
}

TEST(Builders, ConstantsConvertToAndFromArrays) {
  const auto shape = to<Array<Ref<Expr>>>(std::vector<std::int64_t>{3'000'000'000, 2});
  EXPECT_EQ(to<std::vector<double>>(shape), (std::vector{3e9, 2.0}));
  EXPECT_EQ(to<std::vector<float>>(to<Array<Ref<FloatConst>>>(std::array{1, 2})), (std::vector{1.0F, 2.0F}));
  EXPECT_ERROR(to<std::vector<int>>(shape), "index 0: 3000000000 does not fit int");
  EXPECT_ERROR(to<Array<Ref<IntConst>>>(std::array{0.5}), "0.5 does not fit");
  EXPECT_ERROR(to<int>(param("n") + 1), "expected a constant, found loops.Add");
}

Ref<Stmt> body_of(const std::string& text) { return parse("kernel k(a: f32[4], b: f32[4, 4]) {" + text + "}")->body; }

TEST(LoopMatching, GoesUpToRenamingAndOrder) {
  const Ref<Stmt> pattern = body_of("for i in 0..?n { a[i] = ?x * ?x + b[i, ?]; ?; }");
  const auto captures = match(pattern, body_of("for j in 0..3 { a[j] = b[j, 1] + a[0] * a[0]; eval 1; }"));
  ASSERT_TRUE(captures);
  EXPECT_EQ(captures.value_or(Captures()).at<IntConst>(pattern.as<For>()->end)->value, 3);
  EXPECT_FALSE(match(pattern, body_of("for j in 0..3 { a[j] = b[j, 1] + a[0] * a[1]; eval 1; }")));
  EXPECT_FALSE(match(pattern, body_of("for j in 0..3 { a[j] = b[0, 1] + a[0] * a[0]; eval 1; }")));
  EXPECT_FALSE(
      match(body_of(R"(eval load_at_version(f32, "t", ?);)"), body_of(R"(eval load_at_version(f32, "t", 0, 1);)")));
  EXPECT_FALSE(match(make<Any>(), make<IntConst>(1)) || match(make<AnyExpr>(), block({})));
  EXPECT_FALSE(structural_equal(body_of("?;"), body_of("eval 1;")));
}

TEST(Typing, AConstantInPlaceOfAValueKeepsTheArithmetic) {
  const auto with_constants = [](const std::string& expression) {
    const auto kernel =
        parse("kernel k(s: i32, b: i8, n: i64, d: f64, h: f16) { for i in 0..4 { eval " + expression + "; } }");
    const For& loop = *kernel->body.as<For>();
    const auto body =
        rewrite(substitute(loop.body, {{loop.iterator, make<IntConst>(3)}}), [](const Param& p) -> Ref<Expr> {
          if (p.name == "d") return make<FloatConst>(0.1);
          return p.name == "b" ? make<IntConst>(100) : nullptr;
        });
    return to_text(*cast<Expr>(children(*body)[0]));
  };
  EXPECT_EQ(with_constants("i * s"), "cast(i64, 3) * s");
  EXPECT_EQ(with_constants("s < i"), "s < cast(i64, 3)");
  EXPECT_EQ(with_constants("select(n > 0, i, s)"), "select(n > 0, cast(i64, 3), s)");
  EXPECT_EQ(with_constants("d * h"), "cast(f64, 0.1) * h");
  EXPECT_EQ(with_constants("b * 2"), "cast(i8, 100) * 2");
  EXPECT_EQ(with_constants("i * n + (i + 1) * s + b * s"), "3 * n + (3 + 1) * s + 100 * s");
}

}  // namespace
}  // namespace test
