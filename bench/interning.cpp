#ifndef __clang__
#pragma GCC diagnostic push
#pragma GCC diagnostic ignored "-Wuninitialized"  // A blob moves the unset storage of its empty deleter.
#pragma GCC diagnostic ignored "-Wmaybe-uninitialized"
#endif
#include <mlir/IR/AsmState.h>
#ifndef __clang__
#pragma GCC diagnostic pop
#endif
#include <mlir/IR/BuiltinAttributes.h>
#include <mlir/IR/BuiltinTypes.h>
#include <mlir/IR/Location.h>
#include <mlir/IR/MLIRContext.h>

#include <congru/congru.hpp>
#include <fstream>
#include <numeric>
#include <random>
#include <ranges>

#include "race.hpp"

namespace bench {
namespace {

using congru::Ref;

struct Binary : congru::Attr {
  Ref<congru::Attr> lhs, rhs;
  CONGRU_NODE("bench.Binary", lhs, rhs);
};

constexpr std::size_t leaf_count = 1000;

/// What to look up. Queries are read in order, so that fetching them costs neither side a cache miss.
struct Query {
  explicit Query(std::size_t number) : number(static_cast<std::uint32_t>(number)) {
    // No dots, which would make MLIR look for a dialect.
    length = static_cast<std::uint32_t>(
        std::snprintf(characters.data(), characters.size(), "layer_%u_weight", this->number));
  }
  [[nodiscard]] std::string_view name() const { return {characters.data(), length}; }

  std::uint32_t number;
  std::uint32_t length;
  std::array<char, 24> characters{};
  std::array<std::int32_t, 4> values{static_cast<std::int32_t>(number), -1, -2, -3};
};

// Each side gives the attribute of each kind for a number.
struct Ours {
  using Handle = Ref<congru::Attr>;
  Ours() {
    for (std::size_t i = 0; i < leaf_count; ++i)
      leaves.emplace_back(congru::IntegerAttr::get(context, congru::DType::i64, i));
  }
  Handle string(const Query& query) { return congru::StringAttr::get(context, query.name()); }
  Handle node(const Query& query) { return context.make<Binary>(first(query), second(query)); }
  Handle tensor(const Query& query) { return congru::DenseAttr::get(context, type, query.values); }
  Handle large(std::span<const std::int32_t> values) {
    return congru::DenseAttr::get(context, {congru::DType::i32, {std::ssize(values)}}, values);
  }
  [[nodiscard]] const Handle& first(const Query& query) const { return leaves[query.number % leaf_count]; }
  [[nodiscard]] const Handle& second(const Query& query) const { return leaves[query.number / leaf_count]; }

  congru::Context context;
  std::vector<Handle> leaves;
  congru::TensorType type{congru::DType::i32, {4}};
};

/// Its first lookup of each attribute is one in the Context.
struct Borrower {
  const congru::Attr* string(const Query& query) { return &congru::StringAttr::get(scope, query.name()); }
  const congru::Attr* node(const Query& query) { return &scope.make<Binary>(ours.first(query), ours.second(query)); }
  const congru::Attr* tensor(const Query& query) { return &congru::DenseAttr::get(scope, ours.type, query.values); }

  Ours& ours;
  congru::Context::Scope scope{ours.context};
};

struct Batcher {
  template <class T, class Arguments>
  auto each(std::span<const Query> queries, const Arguments& arguments) {
    return ours.context.make_each<T>(queries | std::views::transform(arguments));
  }
  auto string(std::span<const Query> queries) { return each<congru::StringAttr>(queries, &Query::name); }
  auto node(std::span<const Query> queries) {
    return each<Binary>(queries, [&](const Query& query) { return std::tie(ours.first(query), ours.second(query)); });
  }
  auto tensor(std::span<const Query> queries) {
    return each<congru::DenseAttr>(queries, [&](const Query& query) {
      return std::pair<const congru::TensorType&, congru::Bytes>(
          ours.type, congru::Bytes::borrow(std::as_bytes(std::span(query.values))));
    });
  }

  Ours& ours;
};

struct Mlir {
  using Handle = mlir::Attribute;
  Mlir() {
    for (unsigned i = 0; i < leaf_count; ++i) leaves.emplace_back(mlir::FileLineColLoc::get(&context, "file", i, 0));
  }
  Handle string(const Query& query) { return mlir::StringAttr::get(&context, query.name()); }
  /// The built-in attribute that is just two others.
  Handle node(const Query& query) {
    return mlir::CallSiteLoc::get(leaves[query.number % leaf_count], leaves[query.number / leaf_count]);
  }
  Handle tensor(const Query& query) { return raw(type, query.values); }
  Handle large(std::span<const std::int32_t> values) {
    return raw(mlir::RankedTensorType::get({std::ssize(values)}, type.getElementType()), values);
  }
  static Handle raw(mlir::ShapedType type, std::span<const std::int32_t> values) {
    return mlir::DenseElementsAttr::getFromRawBuffer(
        type, {reinterpret_cast<const char*>(values.data()), values.size_bytes()});
  }

  mlir::MLIRContext context;
  std::vector<mlir::Location> leaves;
  mlir::ShapedType type = mlir::RankedTensorType::get({4}, mlir::IntegerType::get(&context, 32));
};

enum class Lookup : std::uint8_t { miss, hit };

/// A side, with the attributes that will be found, and the order in which to look.
template <class Side>
struct Setting {
  template <class Get>
  Setting(const Get& get, Lookup lookup, std::size_t entries) : held(entries) {
    std::mt19937_64 random(1);
    while (order.size() < (lookup == Lookup::miss ? entries : 300'000))
      order.emplace_back(lookup == Lookup::miss ? order.size() : random() % entries);
    for (std::size_t i = 0; lookup == Lookup::hit && i < entries; ++i) held[i] = get(side, Query(i));
  }

  Side side;
  std::vector<typename Side::Handle> held;
  std::vector<Query> order;
};

/// Wall time for each lookup, with the work split among that many threads.
template <class Side, class Get>
double lookups(const Get& get, Lookup lookup, std::size_t entries, std::size_t threads = 1) {
  Setting<Side> setting(get, lookup, entries);
  const std::size_t share = setting.order.size() / threads;
  const auto work = [&](std::size_t thread) {
    for (const Query& query : std::span(setting.order).subspan(thread * share, share)) {
      auto attribute = get(setting.side, query);
      lookup == Lookup::miss ? void(setting.held[query.number] = std::move(attribute)) : keep(&attribute);
    }
  };
  return per(nanoseconds([&] {
               std::vector<std::jthread> helpers;
               for (std::size_t thread = 1; thread < threads; ++thread) helpers.emplace_back(work, thread);
               work(0);
             }),
             setting.order.size());
}

template <class Get>
double borrowed_hits(const Get& get, std::size_t entries) {
  Setting<Ours> setting(get, Lookup::hit, entries);
  return per(nanoseconds([&] {
               Borrower borrower{setting.side};
               for (const Query& query : setting.order) keep(get(borrower, query));
             }),
             setting.order.size());
}

template <class Get>
double batched_hits(const Get& get, std::size_t entries) {
  constexpr std::size_t batch = 250;
  Setting<Ours> setting(get, Lookup::hit, entries);
  Batcher batcher{setting.side};
  return per(nanoseconds([&] {
               for (std::size_t i = 0; i < setting.order.size(); i += batch)
                 keep(get(batcher, std::span<const Query>(setting.order).subspan(i, batch)).data());
             }),
             setting.order.size());
}

template <class Get>
void race_small(const std::string& kind, const Get& get) {
  const auto mlir = [&](Lookup lookup, std::size_t entries, std::size_t threads = 1) {
    return std::vector<Runner>{{"MLIR", [=] { return lookups<Mlir>(get, lookup, entries, threads); }}};
  };
  for (const std::size_t entries : {1000U, 100'000U}) {
    const std::string size = entries == 1000 ? " at 10^3" : " at 10^5";
    const auto peer = mlir(Lookup::hit, entries);
    race({"hit" + size, kind}, [&] { return lookups<Ours>(get, Lookup::hit, entries); }, peer);
    race({"hit in a Scope" + size, kind}, [&] { return borrowed_hits(get, entries); }, peer);
    race({"hit in batches of 250" + size, kind}, [&] { return batched_hits(get, entries); }, peer);
  }
  race({"miss", kind}, [&] { return lookups<Ours>(get, Lookup::miss, 100'000); }, mlir(Lookup::miss, 100'000));
  for (const Lookup lookup : {Lookup::hit, Lookup::miss}) {
    race(
        {lookup == Lookup::hit ? "hit at 10^5, two threads" : "miss, two threads", kind},
        [&] { return lookups<Ours>(get, lookup, 100'000, 2); }, mlir(lookup, 100'000, 2));
  }
}

template <class Side>
double large_tensor(std::span<const std::int32_t> values, Lookup lookup) {
  Side side;
  const auto first = lookup == Lookup::hit ? side.large(values) : typename Side::Handle();
  keep(&first);
  return nanoseconds([&] { (void)side.large(values); }) / 1e6;
}

void race_large() {
  std::vector<std::int32_t> values(std::size_t{16} << 20U, 7);
  const auto compare = [&](const std::string& work, Lookup lookup) {
    race_wall_and_cpu({work, "", "ms"}, [&] { return large_tensor<Ours>(values, lookup); },
                      {{"MLIR", [&] { return large_tensor<Mlir>(values, lookup); }}});
  };
  compare("64 MiB splat", Lookup::miss);
  std::iota(values.begin(), values.end(), 0);
  compare("64 MiB, new, copied", Lookup::miss);
  compare("64 MiB, already present", Lookup::hit);
  const auto borrowed = [&] {
    congru::Context context;
    const congru::Bytes bytes = congru::Bytes::wrap(std::as_bytes(std::span(values)), nullptr);
    return nanoseconds(
               [&] { (void)congru::DenseAttr::get(context, {congru::DType::i32, {std::ssize(values)}}, bytes); }) /
           1e6;
  };
  // MLIR's way to borrow neither reads the elements nor uniques them, where congru hashes them all.
  const auto resource = [&] {
    Mlir side;
    const auto type = mlir::RankedTensorType::get({std::ssize(values)}, side.type.getElementType());
    const auto borrow = [&] {
      (void)mlir::DenseResourceElementsAttr::get(
          type, "weight", mlir::UnmanagedAsmResourceBlob::allocateInferAlign(llvm::ArrayRef(values)));
    };
    return nanoseconds(borrow) / 1e6;
  };
  race_wall_and_cpu({"64 MiB, new, borrowed", "", "ms"}, borrowed, {{"MLIR", resource}});
}

template <class Side, class Create>
double distinct(const Create& create) {
  Side side;
  const auto referenced = side.string(Query(0));
  std::vector<typename Side::Handle> held(100'000);
  return per(nanoseconds([&] { std::ranges::generate(held, [&] { return create(referenced); }); }), held.size());
}

template <class Context>
double create_context() {
  return nanoseconds([] {
           for (int i = 0; i < 200; ++i) keep(std::make_unique<Context>().get());
         }) /
         200e3;
}

/// The process's peak so far, so congru runs before MLIR, and once.
template <class Side>
double peak_mebibytes() {
  Side side;
  std::vector<std::int32_t> values(1U << 18U);
  for (values[0] = 1; values[0] <= 1000; ++values[0]) (void)side.large(values);
  std::ifstream status("/proc/self/status");
  for (std::string word; status >> word && word != "VmHWM:";) continue;
  double kibibytes = 0;
  status >> kibibytes;
  return kibibytes / 1024;
}

void run() {
  race({"intern and drop 1000 tensors of 1 MiB", "", "MiB"}, peak_mebibytes<Ours>, {{"MLIR", peak_mebibytes<Mlir>}}, 1);
  race({"create a distinct attribute"},
       [] { return distinct<Ours>([](const auto& a) { return congru::DistinctAttr::create(a); }); },
       {{"MLIR", [] { return distinct<Mlir>([](auto a) { return mlir::DistinctAttr::create(a); }); }}});
  race({"create a Context", "", "us"}, create_context<congru::Context>, {{"MLIR", create_context<mlir::MLIRContext>}});
  race_small("string", [](auto& side, const auto& query) { return side.string(query); });
  race_small("node of two children", [](auto& side, const auto& query) { return side.node(query); });
  race_small("tensor of 16 bytes", [](auto& side, const auto& query) { return side.tensor(query); });
  race_large();
}

}  // namespace
}  // namespace bench

int main(int argc, char** argv) {
  bench::start(argc, argv);
  bench::run();
}
