#include <congru/loops/transform.hpp>
#include <congru/passes/mutate.hpp>
#include <congru/structure/walk.hpp>

#include "loops/constants.hpp"

namespace congru::loops {

Ref<Kernel> unroll(const Ref<Kernel>& kernel, std::size_t most_trips) {
  std::size_t room = std::size_t{1} << 22U;
  // On entering, so that the bounds of an inner loop have this one's values by the time it is reached.
  return mutate(
      kernel, on_enter([&](const For& loop) -> Ref<Stmt> {
        if (!loop.property.unroll && most_trips == 0) return nullptr;
        const std::optional<Trips> trips = trips_of(*simplify(loop.begin), *simplify(loop.end), *simplify(loop.step));
        if (!trips || (!loop.property.unroll && trips->count > most_trips)) return nullptr;
        std::size_t size = 0;
        walk(loop.body, [&](const Node& /*node*/) { ++size; });
        if (trips->count > room / size) throw Error("unrolling would add over 2^22 nodes");
        room -= trips->count * size;

        Array<Ref<Stmt>> copies;
        for (std::uint64_t i = 0; i < trips->count; ++i) {
          const Scalar value = wrapped(
              static_cast<std::uint64_t>(trips->first) + i * static_cast<std::uint64_t>(trips->step), DType::i64);
          copies.push_back(freshen(substitute(loop.body, {{loop.iterator, make_constant(value, DType::i64)}})));
        }
        return make<StmtSeq>(copies, loop.tag);
      }));
}

}  // namespace congru::loops
