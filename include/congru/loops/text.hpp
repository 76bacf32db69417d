// The .loops text form, which docs/loops.md specifies.
#pragma once

#include <congru/loops/stmt.hpp>

namespace congru::loops {

/// How deep brackets and blocks may nest, together.
inline constexpr std::size_t nesting_limit = 10'000;
/// The most text that is parsed or printed.
inline constexpr std::size_t text_size_limit = std::size_t{1} << 30U;

/// An error reads `LINE:COLUMN: expected ...`.
[[nodiscard]] Ref<Kernel> parse(std::string_view text);

/// Text that parses to a structurally equal kernel. A kernel for which there is none is an error: one that
/// uses a name it does not declare, or passes a limit.
[[nodiscard]] std::string to_text(const Kernel& kernel);

/// A part of a kernel, for people. Its free names are written as they are.
[[nodiscard]] std::string to_text(const Stmt& stmt);
[[nodiscard]] std::string to_text(const Expr& expr);

}  // namespace congru::loops
