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
#include <thread>
#include <unordered_map>

#include "race.hpp"

namespace bench {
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
  } else {
    return K("layer_" + std::to_string(i) + "_weight");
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
  }

  double hit() {
    const std::size_t repeats = std::max<std::size_t>(1, least_operations / queries_.size());
    return per(nanoseconds([&] {
                 for (std::size_t round = 0; round < repeats; ++round) {
                   std::size_t found = 0;
                   for (const K& key : queries_) found += map_.count(as_key(key));
                   keep(found);
                 }
               }),
               repeats * queries_.size());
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
                   for (const auto& entry : map_) sum += reinterpret_cast<std::uintptr_t>(entry.second.get());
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
    const auto in_use = [] { return mallinfo2().uordblks + mallinfo2().hblkhd; };
    std::vector<M> maps(repeats_);
    const std::size_t before = in_use();
    std::ranges::generate(maps, [&] { return built(); });
    return per(static_cast<double>(in_use() - before), repeats_ * keys_.size());
  }

 private:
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
  M map_;
};

void race_object_maps(std::size_t size, const std::string& label) {
  Subject<congru::Map<Handle, Handle>, Handle, Handle> ours(size);
  Subject<ffi::Map<ffi::ObjectRef, ffi::ObjectRef>, ffi::ObjectRef, ffi::ObjectRef> tvm(size);
  Subject<boost::unordered_flat_map<Handle, Handle, congru::Hash>, Handle, Handle> boost(size);
  Subject<llvm::DenseMap<const Item*, Handle>, Handle, Handle> llvm(size);
  Subject<std::unordered_map<Handle, Handle, congru::Hash>, Handle, Handle> standard(size);
  const auto compare = [&](const std::string& work, const char* unit, double tvm_target, double boost_target,
                           const auto& job) {
    race(
        work + label, unit, [&] { return job(ours); },
        {{"tvm", [&] { return job(tvm); }, tvm_target},
         {"Boost", [&] { return job(boost); }, boost_target},
         {"DenseMap", [&] { return job(llvm); }},
         {"std", [&] { return job(standard); }}},
        size < 1'000'000 ? 7 : 3);
  };
  compare("Map hit, object keys", "ns", 4, size <= 1000 ? 1 / 1.5 : 0.5, [](auto& subject) { return subject.hit(); });
  compare("Map build", "ns", 3, 0, [](auto& subject) { return subject.build(); });
  compare("Map erase", "ns", 2, 0, [](auto& subject) { return subject.erase(); });
  compare("Map iterate", "ns", 8, 0, [](auto& subject) { return subject.iterate(); });
  compare("Map copy and set", "ns",
          size < 100'000    ? 1
          : size == 100'000 ? 100
                            : 1000,
          0, [](auto& subject) { return subject.copy_and_set(); });
  compare("Map bytes an entry", "B", 0, 0, [](auto& subject) { return subject.bytes(); });
  print_row("Map bytes an entry" + label, "B", ours.bytes(), "limit", 48, 1);
}

void race_string_maps(std::size_t size, const std::string& label) {
  Subject<congru::Map<congru::String, Handle>, congru::String, Handle> ours(size);
  Subject<ffi::Map<ffi::String, ffi::ObjectRef>, ffi::String, ffi::ObjectRef> tvm(size);
  Subject<boost::unordered_flat_map<std::string, Handle>, std::string, Handle> boost(size);
  Subject<std::unordered_map<std::string, Handle>, std::string, Handle> standard(size);
  race("Map hit, string keys" + label, "ns", [&] { return ours.hit(); },
       {{"tvm", [&] { return tvm.hit(); }, size <= 1000 ? 2 : 1.5},
        {"Boost", [&] { return boost.hit(); }},
        {"std", [&] { return standard.hit(); }}});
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
    return per(nanoseconds([&] {
                 std::uintptr_t sum = 0;
                 for (const std::uint32_t index : indices) sum += reinterpret_cast<std::uintptr_t>(array[index].get());
                 keep(sum);
               }),
               indices.size());
  }
  double iterate() {
    return each_round([&] {
      std::uintptr_t sum = 0;
      for (const auto& item : array) sum += reinterpret_cast<std::uintptr_t>(item.get());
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
  const auto compare = [&](const std::string& work, double vector_target, const auto& job) {
    race(work + label, "ns", [&] { return job(ours); },
         {{"tvm", [&] { return job(tvm); }, 1}, {"std", [&] { return job(standard); }, vector_target}});
  };
  compare("Array push", 0, [](auto& subject) { return subject.push(); });
  compare("Array read", 1 / 1.1, [](auto& subject) { return subject.read(); });
  compare("Array iterate", 0, [](auto& subject) { return subject.iterate(); });
  compare("Array concatenate", 0, [](auto& subject) { return subject.concatenate(); });
}

}  // namespace
}  // namespace bench

int main() {
  for (const std::size_t size : {4U, 64U, 1000U, 100'000U, 1'000'000U}) {
    const std::string label = ", " + std::to_string(size);
    bench::race_object_maps(size, label);
    bench::race_string_maps(size, label);
    bench::race_arrays(size, label);
  }
  // From here on congru's counts are atomic. Those of tvm always are.
  std::jthread([] {}).join();
  bench::race_object_maps(1000, ", 1000, threaded");
  bench::race_arrays(1000, ", 1000, threaded");
}
