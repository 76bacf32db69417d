#pragma once

#include "passes/bindings.hpp"
#include "passes/lineage.hpp"

namespace congru::detail {

/// Something that a callback has asked about its place.
struct Question {
  enum class About : std::uint8_t {
    ancestors,
    enclosing,
    holder,
    environment,
    own_definitions,  ///< Of the variables that the node mentions.
    all_definitions,
    mapping,  ///< It has changed what a variable from outside becomes. No two places have one answer.
  };

  About about;
  const void* subject = nullptr;  ///< A type or an environment.
  Depth depth = 0;  ///< Of the frame that has the answer. In a node's memory: how far above the node that is.
};

/// The results for shared nodes.
///
/// A result is remembered under the answers that were given inside the node, as far as they came from outside it. At
/// another place the same questions are put again, and the result serves if the answers agree. Otherwise the node is
/// visited again, and `Lineage` sees that this never unshares a graph.
class Memory {
 public:
  Memory(Path& path, Bindings& bindings, Lineage& lineage) : path_(path), bindings_(bindings), lineage_(lineage) {}

  /// Notes what the innermost callback has asked.
  void note(const Question& question);

  /// For the innermost frame, which has just been pushed. If there is no result, it starts to listen, and `close` must
  /// follow.
  std::optional<Ref<>> recall(bool is_muted);
  void close(const Ref<>& result);
  /// Brackets a visit to a shared node in another's place. No result is recalled or kept for it, but its parts' are.
  void open_guest(const Node& node);
  void close_guest();
  /// It was replaced on entering. No callback enters a guest, so as one it would stay.
  void note_entered(const Node& node) { varying_.insert(node); }
  /// Whether the node has one result for all its places.
  [[nodiscard]] bool serves_all(const Node& node) { return results_.lookup({&node, 0}) && !varying_.contains(node); }
  /// Whether a node stays as it is wherever no target reaches it. That is the commonest case, and needs no frame.
  [[nodiscard]] bool is_unchanged(const Node& node) const { return unchanged_.contains(node); }

  [[nodiscard]] bool is_listening() const { return !open_.empty(); }
  /// Whether the pass is inside a node that it has visited before.
  [[nodiscard]] bool is_repeating() const { return repeats_ != 0; }

 private:
  struct Open {
    std::uint64_t key;
    std::size_t first_question;
    bool is_repeat;
  };
  struct Known {
    std::vector<Question> questions;  // All that have been asked in it so far.
    std::uint32_t visits = 0;
    std::uint32_t generation = 0;  // It rises with each new question, since earlier results have no answer to that.
  };

  std::uint64_t joined(std::uint64_t key, std::uint64_t answer);
  std::uint64_t with_answer(std::uint64_t key, const Question& question);
  std::uint64_t with_answers(std::uint64_t key, const Known& known);
  void open(std::uint64_t key, bool is_repeat);
  void pop(std::size_t questions);
  void learn_questions(Known& known, std::size_t first);
  [[noreturn]] static void fail_too_many(const Node& node, const Known& known);

  Path& path_;
  Bindings& bindings_;
  Lineage& lineage_;
  Stack<Open, 16> open_;
  std::vector<Question> asked_;      // Since the outermost open node began.
  std::size_t repeats_ = 0;          // How many of the open nodes have been visited before.
  std::size_t first_repeat_ = 0;     // How many frames came before the outermost of those.
  std::size_t repeated_frames_ = 0;  // How many of these were inside such a node.

  SeenNodes unchanged_;
  SeenNodes visited_;
  SeenNodes varying_;               // They may have another result as a guest.
  Memo<const Node*, Known> known_;  // Only of nodes that have asked, or have been visited twice.
  Memo<std::pair<const Node*, std::uint64_t>, Ref<>> results_;
  Memo<std::pair<std::uint64_t, std::uint64_t>, std::uint64_t> keys_;
};

}  // namespace congru::detail
