#include "inspect/diff/placement.hpp"

#include <fmt/format.h>

#include <congru/containers/set.hpp>

#include "inspect/diff/closeness.hpp"
#include "inspect/diff/namesakes.hpp"
#include "inspect/diff/rearranged.hpp"
#include "inspect/diff/weight_pairs.hpp"

namespace congru::graph {
namespace {

class Placer {
 public:
  Placer(const WeightFile& checkpoint, const WeightFile& gguf, const Leniency& leniency)
      : checkpoint_(checkpoint), gguf_(gguf), leniency_(leniency) {}

  Placements run() && {
    place_by_table();
    const auto namesakes = find_namesakes(checkpoint_.model, gguf_.model);
    for (std::size_t i = 0; i < namesakes.size(); ++i) {
      const Weight& saved = checkpoint_.model.weights[i];
      if (!namesakes[i].empty() && is_free(saved) && is_free(*namesakes[i][0])) add({&saved, namesakes[i][0]});
    }
    const WeightPairs rest = pair_weights(checkpoint_, gguf_, [&](const Weight& weight) {
      return is_free(weight) && !leniency_.ignores(weight.name) &&
             !is_computed_table(gguf_.architecture(), weight.name);
    });
    for (const auto& [saved, stored] : rest.pairs)
      add({saved, stored, likelier_storing(*saved, *stored), {}, doubt_about(*saved)});
    for (const auto& [file, lone] : {std::pair(&checkpoint_, &result_.only_saved), {&gguf_, &result_.only_stored}}) {
      for (const Weight& weight : file->model.weights) {
        if (is_free(weight) && !leniency_.ignores(weight.name)) lone->push_back(&weight);
      }
    }
    return std::move(result_);
  }

 private:
  [[nodiscard]] bool is_free(const Weight& weight) const {
    return !placed_.contains(&weight) && !checkpoint_.owner_of(weight) && !gguf_.owner_of(weight);
  }

  void add(Placement placement) {
    placed_.insert(placement.saved);
    placed_.insert(placement.stored);
    result_.all.push_back(std::move(placement));
  }

  /// A tied head is stored once or twice, in either file. Without one of its own, llama.cpp takes the embedding.
  void place_by_table() {
    const Weight* const embedding = gguf_.find("token_embd.weight");
    const Weight* const head = gguf_.find("output.weight");
    const Weight* saved_embedding = nullptr;
    for (const Weight& saved : checkpoint_.model.weights) {
      const std::optional<GgufPlace> place = gguf_place(gguf_.architecture(), saved.name);
      if (!place) continue;
      const Weight* stored = place->name == "output.weight" && !head ? embedding : gguf_.find(place->name);
      if (!stored) continue;
      if (place->name == "token_embd.weight") saved_embedding = &saved;
      if (place->storing == Storing::interleaved && gguf_.heads_of(*stored) == 0) {
        add({&saved,
             stored,
             Storing::interleaved,
             {},
             "the order of its rows cannot be told, as GGUF gives no count of heads"});
      } else if (place->name == "position_embd.weight" && is_roberta(saved, *stored)) {
        add({&saved, stored, Storing::from_third_row});
      } else {
        add({&saved, stored, place->storing, place->expert});
      }
    }
    if (head && saved_embedding && is_free(*head) && !has_unplaced_like(*saved_embedding)) add({saved_embedding, head});
  }

  /// GGUF calls it `bert`, and a checkpoint without a head has BERT's names. Its table of positions then tells.
  [[nodiscard]] bool is_roberta(const Weight& saved, const Weight& stored) const {
    const std::optional<Reals> all = reals_of(saved.value);
    const std::optional<Reals> kept = reals_of(stored.value);
    if (gguf_.architecture() != "bert" || !all || !kept || all->shape.size() != 2 || all->shape[0] <= 2) return false;
    return saved.name.starts_with("roberta.") || (kept->shape.size() == 2 && all->shape[0] - 2 == kept->shape[0]);
  }

  /// Whether the checkpoint may have a head under a name that the table lacks.
  [[nodiscard]] bool has_unplaced_like(const Weight& embedding) const {
    return std::ranges::any_of(checkpoint_.model.weights, [&](const Weight& weight) {
      return is_free(weight) && type_text(weight.value) == type_text(embedding.value);
    });
  }

  [[nodiscard]] Storing likelier_storing(const Weight& saved, const Weight& stored) const {
    const std::optional<Reals> wanted = checkpoint_.valued(saved).values();
    const std::optional<Reals> plain = gguf_.valued(stored).values();
    const std::optional<Reals> undone = with_heads_in_halves(plain, gguf_.heads_of(stored));
    if (!wanted || !plain || !undone || size_of(*wanted) != size_of(*plain)) return Storing::as_it_is;
    const Samples samples = spread_samples_of(*wanted);
    const double limit = std::min(farthest_version, sampled_distance(samples, spread_samples_of(*plain)));
    return sampled_distance(samples, spread_samples_of(*undone)) < limit ? Storing::interleaved : Storing::as_it_is;
  }

  [[nodiscard]] std::string doubt_about(const Weight& saved) const {
    if (!knows_architecture(gguf_.architecture()))
      return fmt::format("its place cannot be told for the architecture {}", quote(gguf_.architecture().substr(0, 60)));
    return gguf_place(gguf_.architecture(), saved.name) ? "it is not under its usual name, so its place cannot be told"
                                                        : "its place cannot be told from its name";
  }

  const WeightFile& checkpoint_;
  const WeightFile& gguf_;
  const Leniency& leniency_;
  Set<const Weight*> placed_;
  Placements result_;
};

}  // namespace

Placements place_weights(const WeightFile& checkpoint, const WeightFile& gguf, const Leniency& leniency) {
  return Placer(checkpoint, gguf, leniency).run();
}

}  // namespace congru::graph
