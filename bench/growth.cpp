// How time and memory grow: every algorithm, on each shape of term, at one size and at ten times that.
// With arguments, it prints each algorithm's figures for the shapes that they name.
#include <malloc.h>

#include <congru/passes.hpp>
#include <set>

#include "race.hpp"
#include "shapes.hpp"

namespace {

std::size_t bytes_in_use = 0;
std::size_t most_bytes = 0;

void* counted(void* memory) {
  if (!memory) throw std::bad_alloc();
  most_bytes = std::max(most_bytes, bytes_in_use += malloc_usable_size(memory));
  return memory;
}

// Inlined, GCC would take its `free` for a mismatch with `operator new`.
[[gnu::noinline]] void release(void* memory) noexcept {
  bytes_in_use -= malloc_usable_size(memory);
  std::free(memory);
}

}  // namespace

void* operator new(std::size_t size) { return counted(std::malloc(size)); }
void* operator new(std::size_t size, std::align_val_t to) {
  return counted(memalign(static_cast<std::size_t>(to), size));
}
void operator delete(void* memory) noexcept { release(memory); }
void operator delete(void* memory, std::size_t /*size*/) noexcept { release(memory); }
void operator delete(void* memory, std::align_val_t /*to*/) noexcept { release(memory); }
void operator delete(void* memory, std::size_t /*size*/, std::align_val_t /*to*/) noexcept { release(memory); }

namespace bench {
namespace {

constexpr int small = 2000;

/// Builds a new copy of one shape around a leaf.
using Build = std::function<T(const T& leaf)>;
/// Prepares its input, and returns the work to measure, which says whether its result is right.
using Algorithm = std::function<bool()> (*)(const Build&);

std::vector<T> subterms(const T& term) {
  std::vector<T> all;
  walk_after(term, [&](const Term& part) { all.push_back(ref_to(part)); });
  return all;
}

/// A pass that changes the leaf, and asks that at every node.
bool changes_while_asking(const T& term, void (*ask)(const Node&, Cursor&)) {
  const auto leave = [ask](const Node& node, Cursor& at) {
    ask(node, at);
    return as<Num>(node) ? num(2) : nullptr;
  };
  return mutate(term, leave) != term;
}

const Environment<bool> is_in_function(false, [](const Fn&, std::string_view, bool) { return true; });

#define QUESTION(name, question)       \
  ALGORITHM(name, (a = build(num(1))), \
            changes_while_asking(a, []([[maybe_unused]] const Node& node, Cursor& at) { keep(question); }))
#define ALGORITHM(name, inputs, result) \
  {name, [](const Build& build) -> std::function<bool()> { return [=, UNWRAP inputs] { return result; }; }}
#define UNWRAP(...) __VA_ARGS__

// clang-format off
const std::pair<std::string, Algorithm> algorithms[] = {
    ALGORITHM("make", (leaf = num(1)), build(leaf) != nullptr),
    ALGORITHM("hash", (a = build(num(1))), structural_hash(a) != 0),
    ALGORITHM("set of subterms", (all = subterms(build(num(1)))), !StructuralSet<T>(all).empty()),
    ALGORITHM("equal", (a = build(num(1)), b = build(num(1))), structural_equal(a, b)),
    ALGORITHM("numbering", (a = build(num(1)), b = build(num(1))), [&] { TermNumbering numbering; return numbering.number(a) == numbering.number(b); }()),
    ALGORITHM("find_renaming", (a = opened(build(num(1))), b = opened(build(num(1)))), find_renaming(a, b).has_value()),
    ALGORITHM("diff", (a = build(num(1)), b = build(num(2))), !diff(a, b).empty()),
    ALGORITHM("match", (a = build(make<bench::Hole>()), b = build(num(1))), match(a, b).has_value()),
    ALGORITHM("fingerprint", (a = build(num(1))), fingerprint(a) != Fingerprint()),
    ALGORITHM("walk", (a = build(num(1))), walk(a, [](const Num& n) { keep(n); })),
    ALGORITHM("free_variables", (a = build(make<Var>())), free_variables(a).size() == 1),
    ALGORITHM("rewrite", (a = build(num(1))), rewrite(a, [](const Num&) { return num(2); }) != a),
    ALGORITHM("mutate", (a = build(num(1))), mutate(a, [](const Var& v, Cursor& /*cursor*/) { return modified(v, [](Var& /*copy*/) {}); }, [](const Num&) { return num(2); }) != a),
    QUESTION("parent", at.parent()),
    QUESTION("enclosing", at.enclosing<Fn>()),
    QUESTION("field", at.field().size()),
    QUESTION("environment", at.environment(is_in_function)),
    QUESTION("uses", at.uses(node)),
    QUESTION("parent, uses", at.parent() ? at.uses(node) : 0),
    QUESTION("enclosing, uses", at.enclosing<Fn>() ? at.uses(node) : 0),
    ALGORITHM("binder", (a = build(num(1))), mutate(a, on_use([](const Var& v, Cursor& at) { keep(at.binder(v)); })) == a),
    ALGORITHM("Rules", (a = build(num(1))), Rules().add("one", pattern<Num>(1), num(2)).apply(a) != a),
    ALGORITHM("freshen", (a = build(num(1))), freshen(a) != nullptr),
    ALGORITHM("Uses", (a = build(num(1))), Uses(a).count(a) == 1),
    ALGORITHM("substitute", (a = [&] { const T x = make<Var>(); return std::pair(x, build(x)); }()), substitute(a.second, {{a.first, num(1)}}) != a.second),
    ALGORITHM("merge_equal", (a = call(0, {build(num(1)), build(num(1))})), merge_equal(a) != a),
    ALGORITHM("intern", (a = build(num(1))), Context().intern(a) != nullptr),
    ALGORITHM("to_string", (a = build(num(1))), !to_string(a).empty()),
    ALGORITHM("save", (a = build(num(1))), !save(a).empty()),
    ALGORITHM("load", (saved = save(build(num(1)))), load(saved) != nullptr),
};
// clang-format on

struct Cost {
  double time = 1e300;
  double memory = 0;
};

/// Ten small inputs are alive at once, so that both sizes meet the same caches.
Cost measure(Algorithm algorithm, const Shape& shape, int size) {
  const int copies = 10 * small / size;
  Cost cost;
  for (int round = 0; round < 3; ++round) {
    std::vector<std::function<bool()>> works(static_cast<std::size_t>(copies));
    for (auto& work : works) work = algorithm([&shape, size](const T& leaf) { return shape.build(size, leaf); });
    double time = 0;
    for (const auto& work : works) {
      const std::size_t before = most_bytes = bytes_in_use;
      time += nanoseconds([&] { work() ? void() : std::abort(); });
      cost.memory = static_cast<double>(std::max(most_bytes - before, std::size_t{16} << 10U));
    }
    cost.time = std::min(cost.time, time / copies);
  }
  return cost;
}

void run(const std::set<std::string>& chosen) {
  for (const Shape& shape : shapes()) {
    if (!chosen.empty() && !chosen.contains(shape.name) && !chosen.contains("all")) continue;
    std::pair<double, std::string> time;
    std::pair<double, std::string> memory;
    for (const auto& [name, algorithm] : algorithms) {
      const Cost once = measure(algorithm, shape, small);
      const Cost tenfold = measure(algorithm, shape, 10 * small);
      time = std::max(time, {tenfold.time / once.time, name});
      memory = std::max(memory, {tenfold.memory / once.memory, name});
      if (chosen.empty()) continue;
      std::printf("%-28s %-16s %8.2f ms %6.1fx %8.1f MB %6.1fx\n", shape.name.c_str(), name.c_str(), tenfold.time / 1e6,
                  tenfold.time / once.time, tenfold.memory / 1e6, tenfold.memory / once.memory);
      std::fflush(stdout);
    }
    if (chosen.empty())
      std::printf("| %s | %.1f (%s) | %.1f (%s) |\n", shape.name.c_str(), time.first, time.second.c_str(), memory.first,
                  memory.second.c_str());
  }
}

}  // namespace
}  // namespace bench

int main(int count, char** arguments) {
  // Else the large size alone would pay for pages that go back to the kernel, and for the last round's scattered frees.
  mallopt(M_MXFAST, 0);
  mallopt(M_TRIM_THRESHOLD, 1 << 30);
  mallopt(M_MMAP_THRESHOLD, 1 << 25);
  bench::run({arguments + 1, arguments + count});
}
