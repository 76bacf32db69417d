#include <llvm/ADT/DenseMap.h>
#include <malloc.h>
#include <tvm/ffi/container/array.h>
#include <tvm/ffi/container/map.h>
#include <tvm/ffi/string.h>

#include <boost/unordered/unordered_flat_map.hpp>
#include <congru/containers/array.hpp>
#include <congru/containers/map.hpp>
#include <congru/core/node.hpp>
#include <random>

#include "race.hpp"

namespace bench {

// malloc does not see congru's slabs, so the linker sends the calls for them here.
constexpr std::size_t largest_in_slab = 512;
inline std::size_t bytes_in_slabs = 0;

void* real_allocate(std::size_t size) __asm__("__real__ZN6congru6detail14allocate_blockEm");
void* counted_allocate(std::size_t size) __asm__("__wrap__ZN6congru6detail14allocate_blockEm");
void real_free(void* memory, std::size_t size) __asm__("__real__ZN6congru6detail10free_blockEPvm");
void counted_free(void* memory, std::size_t size) __asm__("__wrap__ZN6congru6detail10free_blockEPvm");

void* counted_allocate(std::size_t size) {
  bytes_in_slabs += size <= largest_in_slab ? size : 0;
  return real_allocate(size);
}

void counted_free(void* memory, std::size_t size) {
  bytes_in_slabs -= size <= largest_in_slab ? size : 0;
  real_free(memory, size);
}

namespace {

namespace ffi = tvm::ffi;

struct Item : congru::Node {
  CONGRU_NODE("bench.Item");
};
using Handle = congru::Ref<Item>;

/// Enough operations for one measurement to last a few milliseconds.
constexpr std::size_t least_operations = 400'000;

template <class K>
K make_key(std::size_t i) {
  if constexpr (std::is_same_v<K, Handle>) {
    return congru::make<Item>();
  } else if constexpr (std::is_same_v<K, ffi::ObjectRef>) {
    return ffi::ObjectRef(ffi::make_object<ffi::Object>());
  } else if constexpr (std::is_integral_v<K>) {
    return static_cast<K>(i * 7919);
  } else {
    return K("layer_" + std::to_string(i) + "_weight");
  }
}

/// tvm's typed handles convert and count at each step. The objects behind them do not.
template <class Container>
const auto& fastest(const Container& container) {
  if constexpr (requires { container.GetArrayObj(); }) {
    return *container.GetArrayObj();
  } else if constexpr (std::is_base_of_v<ffi::ObjectRef, Container>) {
    return *static_cast<const ffi::MapObj*>(container.get());
  } else {
    return container;
  }
}

template <class T>
std::uintptr_t address_in(const T& handle) {
  if constexpr (std::is_same_v<T, ffi::Any>) {
    return reinterpret_cast<std::uintptr_t>(handle.template as<ffi::Object>());
  } else {
    return reinterpret_cast<std::uintptr_t>(handle.get());
  }
}

/// One kind of map, with its keys. Each peer gets its fastest way of doing each job.
template <class M, class K, class V>
class Subject {
 public:
  explicit Subject(std::size_t size) : repeats_(std::max<std::size_t>(1, least_operations / size)) {
    std::mt19937_64 random(1);
    for (std::size_t i = 0; i < size; ++i) keys_.push_back(make_key<K>(i));
    for (std::size_t i = 0; i < size; ++i) values_.push_back(make_key<V>(i));
    std::ranges::shuffle(keys_, random);
    map_ = built();
    // Text is looked up by an equal string, not by the stored one.
    constexpr bool is_text = std::is_constructible_v<K, std::string>;
    for (std::size_t i = 0; i < std::max<std::size_t>(size, 4096); ++i)
      queries_.push_back(is_text ? make_key<K>(random() % size) : keys_[random() % size]);
    for (const K& key : queries_) fastest_queries_.emplace_back(as_key(key));
  }

  double hit() {
    return each_query([](const auto& map, const auto& key) { return map.count(key) != 0; });
  }
  double find() {
    return each_query([](const auto& map, const auto& key) { return map.find(key) != map.end(); });
  }

  double build() {
    double total = 0;
    in_batches([&](std::vector<M>& maps) {
      total += nanoseconds([&] { std::ranges::generate(maps, [&] { return built(); }); });
    });
    return per(total, repeats_ * keys_.size());
  }

  double erase() {
    std::vector<K> order = keys_;
    std::ranges::shuffle(order, std::mt19937_64(2));
    double total = 0;
    in_batches([&](std::vector<M>& maps) {
      std::ranges::generate(maps, [&] { return built(); });
      total += nanoseconds([&] {
        for (M& map : maps) {
          for (const K& key : order) map.erase(as_key(key));
        }
      });
    });
    return per(total, repeats_ * keys_.size());
  }

  double iterate() {
    return per(nanoseconds([&] {
                 for (std::size_t round = 0; round < repeats_; ++round) {
                   std::uintptr_t sum = 0;
                   for (const auto& entry : fastest(map_)) sum += address_in(entry.second);
                   keep(sum);
                 }
               }),
               repeats_ * keys_.size());
  }

  double copy_and_set() {
    const std::size_t repeats = std::max<std::size_t>(3, repeats_ / 4);
    return per(nanoseconds([&] {
                 for (std::size_t round = 0; round < repeats; ++round) {
                   M copy = map_;
                   set(copy, queries_[round % queries_.size()], values_[0]);
                   keep(&copy);
                 }
               }),
               repeats);
  }

  double bytes() {
    const auto in_use = [] { return mallinfo2().uordblks + mallinfo2().hblkhd + bytes_in_slabs; };
    std::vector<M> maps(repeats_);
    const std::size_t before = in_use();
    std::ranges::generate(maps, [&] { return built(); });
    return per(static_cast<double>(in_use() - before), repeats_ * keys_.size());
  }

 private:
  using Query = std::conditional_t<std::is_base_of_v<ffi::ObjectRef, M>, ffi::Any, typename M::key_type>;

  template <class Test>
  double each_query(const Test& test) {
    const std::size_t repeats = std::max<std::size_t>(1, least_operations / queries_.size());
    return per(nanoseconds([&] {
                 for (std::size_t round = 0; round < repeats; ++round) {
                   std::size_t found = 0;
                   for (const Query& key : fastest_queries_) found += test(fastest(map_), key) ? 1U : 0U;
                   require(found == queries_.size());
                   keep(found);
                 }
               }),
               repeats * queries_.size());
  }

  static decltype(auto) as_key(const K& key) {
    if constexpr (std::is_same_v<M, llvm::DenseMap<const Item*, V>>) {
      return key.get();
    } else {
      return (key);
    }
  }

  static void set(M& map, const K& key, const V& value) {
    if constexpr (requires { map.set(key, value); }) {
      map.set(key, value);
    } else if constexpr (requires { map.Set(key, value); }) {
      map.Set(key, value);
    } else {
      map[as_key(key)] = value;
    }
  }

  [[nodiscard]] M built() const {
    M map;
    for (std::size_t i = 0; i < keys_.size(); ++i) set(map, keys_[i], values_[i]);
    return map;
  }

  /// Small maps are timed many at once, but few enough to stay in the cache.
  template <class Work>
  void in_batches(const Work& work) const {
    const std::size_t batch = std::max<std::size_t>(1, 2000 / keys_.size());
    for (std::size_t done = 0; done < repeats_; done += batch) {
      std::vector<M> maps(std::min(batch, repeats_ - done));
      work(maps);
    }
  }

  std::size_t repeats_;
  std::vector<K> keys_;
  std::vector<V> values_;
  std::vector<K> queries_;
  std::vector<Query> fastest_queries_;
  M map_;
};

template <class K, class V>
using Flat = boost::unordered_flat_map<K, V, congru::Hash>;

void race_object_maps(std::size_t size, const std::string& label) {
  Subject<congru::Map<Handle, Handle>, Handle, Handle> ours(size);
  Subject<ffi::Map<ffi::ObjectRef, ffi::ObjectRef>, ffi::ObjectRef, ffi::ObjectRef> tvm(size);
  Subject<Flat<Handle, Handle>, Handle, Handle> boost(size);
  Subject<llvm::DenseMap<const Item*, Handle>, Handle, Handle> llvm(size);
  const auto compare = [&](const std::string& work, const char* unit, const auto& job) {
    race(
        {work, label, unit}, [&] { return job(ours); },
        {{"tvm", [&] { return job(tvm); }},
         {"Boost", [&] { return job(boost); }},
         {"DenseMap", [&] { return job(llvm); }}},
        size < 1'000'000 ? 9 : 3);
  };
  compare("Map hit, object keys", "ns", [](auto& subject) { return subject.hit(); });
  compare("Map find", "ns", [](auto& subject) { return subject.find(); });
  compare("Map build", "ns", [](auto& subject) { return subject.build(); });
  compare("Map erase", "ns", [](auto& subject) { return subject.erase(); });
  compare("Map iterate", "ns", [](auto& subject) { return subject.iterate(); });
  compare("Map copy and set", "ns", [](auto& subject) { return subject.copy_and_set(); });
  compare("Map bytes an entry", "B", [](auto& subject) { return subject.bytes(); });
}

/// Boost gets congru's strings, with their cached hashes, and keeps its own hash for integers.
template <class K, class TvmKey, class BoostMap>
void race_hits(const std::string& keys, std::size_t size, const std::string& label) {
  Subject<congru::Map<K, Handle>, K, Handle> ours(size);
  Subject<ffi::Map<TvmKey, ffi::ObjectRef>, TvmKey, ffi::ObjectRef> tvm(size);
  Subject<BoostMap, K, Handle> boost(size);
  race(
      {"Map hit, " + keys, label}, [&] { return ours.hit(); },
      {{"tvm", [&] { return tvm.hit(); }}, {"Boost", [&] { return boost.hit(); }}}, 9);
}

template <class A, class T>
struct Sequence {
  explicit Sequence(std::size_t size) : repeats(std::max<std::size_t>(1, least_operations / size)) {
    std::mt19937_64 random(1);
    while (items.size() < size) array.push_back(items.emplace_back(make_key<T>(items.size())));
    for (std::size_t i = 0; i < least_operations; ++i) indices.push_back(static_cast<std::uint32_t>(random() % size));
  }

  template <class Work>
  double each_round(const Work& work) {
    return per(nanoseconds([&] {
                 for (std::size_t round = 0; round < repeats; ++round) work();
               }),
               repeats * items.size());
  }
  double push() {
    return each_round([&] {
      A fresh;
      // NOLINTNEXTLINE(performance-inefficient-vector-operation): growth is part of the work.
      for (const T& item : items) fresh.push_back(item);
      keep(&fresh);
    });
  }
  double read() {
    const auto& elements = fastest(array);
    return per(nanoseconds([&] {
                 std::uintptr_t sum = 0;
                 for (const std::uint32_t index : indices) sum += address_in(elements[index]);
                 keep(sum);
               }),
               indices.size());
  }
  double iterate() {
    return each_round([&] {
      std::uintptr_t sum = 0;
      for (const auto& item : fastest(array)) sum += address_in(item);
      keep(sum);
    });
  }
  double concatenate() {
    return each_round([&] {
      if constexpr (std::is_same_v<A, congru::Array<T>>) {
        keep(congru::concat(array, array).data());
      } else {
        A both;
        both.reserve(static_cast<std::uint32_t>(2 * items.size()));
        for (int half = 0; half < 2; ++half) both.insert(both.end(), array.begin(), array.end());
        keep(&both);
      }
    });
  }

  std::size_t repeats;
  std::vector<T> items;
  std::vector<std::uint32_t> indices;
  A array;
};

void race_arrays(std::size_t size, const std::string& label) {
  Sequence<congru::Array<Handle>, Handle> ours(size);
  Sequence<ffi::Array<ffi::ObjectRef>, ffi::ObjectRef> tvm(size);
  Sequence<std::vector<Handle>, Handle> standard(size);
  const auto compare = [&](const std::string& work, const auto& job) {
    race({work, label}, [&] { return job(ours); },
         {{"tvm", [&] { return job(tvm); }}, {"std", [&] { return job(standard); }}});
  };
  compare("Array push", [](auto& subject) { return subject.push(); });
  compare("Array read", [](auto& subject) { return subject.read(); });
  compare("Array iterate", [](auto& subject) { return subject.iterate(); });
  compare("Array concatenate", [](auto& subject) { return subject.concatenate(); });
}

void run(std::size_t size, const std::string& label) {
  in_own_process([&] { race_object_maps(size, label); });
  in_own_process([&] {
    race_hits<std::int64_t, std::int64_t, boost::unordered_flat_map<std::int64_t, Handle>>("integer keys", size, label);
  });
  in_own_process(
      [&] { race_hits<congru::String, ffi::String, Flat<congru::String, Handle>>("string keys", size, label); });
  in_own_process([&] { race_arrays(size, label); });
}

}  // namespace
}  // namespace bench

int main(int argc, char** argv) {
  bench::start(argc, argv);
  bench::run(4, "4");
  bench::run(64, "64");
  bench::run(1000, "10^3");
  bench::run(100'000, "10^5");
  bench::run(1'000'000, "10^6");
}
