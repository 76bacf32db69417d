#include <mlir/IR/BuiltinAttributes.h>
#include <mlir/IR/BuiltinTypes.h>
#include <mlir/IR/Location.h>
#include <mlir/IR/MLIRContext.h>

#include <congru/congru.hpp>
#include <fstream>
#include <numeric>
#include <random>
#include <thread>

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
};

std::array<std::int32_t, 4> small_tensor(std::size_t i) { return {static_cast<std::int32_t>(i), -1, -2, -3}; }

// Each side gives the attribute of each kind for a number.
struct Ours {
  using Handle = Ref<congru::Attr>;
  Ours() {
    for (std::size_t i = 0; i < leaf_count; ++i)
      leaves.emplace_back(congru::IntegerAttr::get(context, congru::DType::i64, i));
  }
  Handle string(std::string_view name) { return congru::StringAttr::get(context, name); }
  Handle binary(std::size_t i) { return context.make<Binary>(leaves[i % leaf_count], leaves[i / leaf_count]); }
  Handle tensor(std::size_t i) { return congru::DenseAttr::get(context, type, small_tensor(i)); }
  Handle large(std::span<const std::int32_t> values) {
    return congru::DenseAttr::get(context, {congru::DType::i32, {std::ssize(values)}}, values);
  }

  congru::Context context;
  std::vector<Handle> leaves;
  congru::TensorType type{congru::DType::i32, {4}};
};

struct Mlir {
  using Handle = mlir::Attribute;
  Mlir() {
    for (unsigned i = 0; i < leaf_count; ++i) leaves.emplace_back(mlir::FileLineColLoc::get(&context, "file", i, 0));
  }
  Handle string(std::string_view name) { return mlir::StringAttr::get(&context, name); }
  /// The built-in attribute that is just two others.
  Handle binary(std::size_t i) { return mlir::CallSiteLoc::get(leaves[i % leaf_count], leaves[i / leaf_count]); }
  Handle tensor(std::size_t i) { return raw(type, small_tensor(i)); }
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

/// Wall time for each lookup, with the work split among that many threads.
template <class Side, class Get>
double lookups(const Get& get, Lookup lookup, std::size_t entries, std::size_t threads) {
  Side side;
  std::vector<typename Side::Handle> held(entries);
  std::vector<Query> order;
  std::mt19937_64 random(1);
  while (order.size() < (lookup == Lookup::miss ? entries : 300'000))
    order.emplace_back(lookup == Lookup::miss ? order.size() : random() % entries);
  for (std::size_t i = 0; lookup == Lookup::hit && i < entries; ++i) held[i] = get(side, Query(i));
  const auto work = [&](std::size_t thread) {
    for (const Query& query : std::span(order).subspan(thread * order.size() / threads, order.size() / threads)) {
      auto attribute = get(side, query);
      lookup == Lookup::miss ? void(held[query.number] = std::move(attribute)) : keep(&attribute);
    }
  };
  return per(nanoseconds([&] {
               std::vector<std::jthread> helpers;
               for (std::size_t thread = 1; thread < threads; ++thread) helpers.emplace_back(work, thread);
               work(0);
             }),
             order.size());
}

template <class Get>
void race_small(const std::string& kind, const Get& get) {
  const auto compare = [&](const std::string& work, Lookup lookup, std::size_t entries, double target) {
    race(kind + work, "ns", [&] { return lookups<Ours>(get, lookup, entries, 1); },
         {{"MLIR", [&] { return lookups<Mlir>(get, lookup, entries, 1); }, target}});
  };
  compare(" miss, 100000", Lookup::miss, 100'000, 2.5);
  compare(" hit, 100000", Lookup::hit, 100'000, 2);
  compare(" hit, 1000", Lookup::hit, 1000, 1);
  for (const Lookup lookup : {Lookup::hit, Lookup::miss}) {
    race(
        kind + (lookup == Lookup::hit ? " hit" : " miss") + ", two threads", "ns",
        [&] { return lookups<Ours>(get, lookup, 100'000, 2); },
        {{"one thread", [&] { return lookups<Ours>(get, lookup, 100'000, 1); }, 1.6},
         {"MLIR", [&] { return lookups<Mlir>(get, lookup, 100'000, 2); }}},
        11);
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
  const auto compare = [&](const std::string& work, Lookup lookup, double target) {
    race(work, "ms", [&] { return large_tensor<Ours>(values, lookup); },
         {{"MLIR", [&] { return large_tensor<Mlir>(values, lookup); }, target}});
  };
  compare("64 MiB splat", Lookup::miss, 5);
  std::iota(values.begin(), values.end(), 0);
  compare("64 MiB, new, copied", Lookup::miss, 2);
  compare("64 MiB, already present", Lookup::hit, 1);
  const auto borrowed = [&] {
    congru::Context context;
    const congru::Bytes bytes = congru::Bytes::wrap(std::as_bytes(std::span(values)), nullptr);
    return nanoseconds(
               [&] { (void)congru::DenseAttr::get(context, {congru::DType::i32, {std::ssize(values)}}, bytes); }) /
           1e6;
  };
  race("64 MiB, new, borrowed", "ms", borrowed,
       {{"MLIR", [&] { return large_tensor<Mlir>(values, Lookup::miss); }, 5}});
}

template <class Side, class Create>
double distinct(const Create& create) {
  Side side;
  const auto referenced = side.string("name");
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

/// The process's peak so far, so this runs first, and congru before MLIR.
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
  std::jthread([] {}).join();  // From here on every count is atomic, as in any program that has threads.
  const double peak = peak_mebibytes<Ours>();
  print_row("intern and drop 1000 tensors of 1 MiB", "MiB", peak, "limit", 64, 1);
  print_row("intern and drop 1000 tensors of 1 MiB", "MiB", peak, "MLIR", peak_mebibytes<Mlir>(), 0);
  race_small("string", [](auto& side, const Query& query) { return side.string(query.name()); });
  race_small("binary node", [](auto& side, const Query& query) { return side.binary(query.number); });
  race_small("16-byte tensor", [](auto& side, const Query& query) { return side.tensor(query.number); });
  race_large();
  race("create a distinct attribute", "ns",
       [] { return distinct<Ours>([](const auto& a) { return congru::DistinctAttr::create(a); }); },
       {{"MLIR", [] { return distinct<Mlir>([](auto a) { return mlir::DistinctAttr::create(a); }); }, 0.5}});
  race("create a Context", "us", create_context<congru::Context>, {{"MLIR", create_context<mlir::MLIRContext>, 1}});
}

}  // namespace
}  // namespace bench

int main() { bench::run(); }
