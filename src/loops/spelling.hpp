// The words of the text form, for the parser, the printer and error messages.
#pragma once

#include <algorithm>
#include <array>
#include <congru/loops/stmt.hpp>

namespace congru::loops {

struct BinarySpelling {
  std::string_view text;
  int precedence;  ///< Higher binds tighter. Zero is written as a call.
};

// Each table is in the order of its enum.
inline constexpr BinarySpelling binary_spellings[] = {
    {"+", 4},        {"*", 5},         {"min", 0}, {"max", 0}, {"-", 4},  {"/", 5},  {"floor_div", 0},
    {"ceil_div", 0}, {"trunc_div", 0}, {"%", 5},   {"rem", 0}, {"==", 3}, {"!=", 3}, {"<", 3},
    {"<=", 3},       {">", 3},         {">=", 3},  {"&&", 2},  {"||", 1}};
inline constexpr int prefix_precedence = 6;

using Words = std::span<const std::string_view>;
inline constexpr std::string_view unary_words[] = {"!",   "sqrt", "exp",    "ln",  "sigmoid", "sin", "cos",
                                                   "tan", "tanh", "square", "abs", "floor",   "ceil"};
inline constexpr std::string_view access_words[] = {"input", "output", "inout", "input_mutable", "cache", "bypass"};
inline constexpr std::string_view memory_words[] = {"by_value",        "cpu",        "cpu_heap",  "gpu_global",
                                                    "gpu_global_heap", "gpu_shared", "gpu_local", "gpu_warp"};
inline constexpr std::string_view reduce_words[] = {"+", "*", "min", "max", "&&", "||"};
inline constexpr std::string_view parallel_words[] = {"serial",        "openmp",        "cuda_stream",
                                                      "cuda_block_x",  "cuda_block_y",  "cuda_block_z",
                                                      "cuda_thread_x", "cuda_thread_y", "cuda_thread_z"};
inline constexpr std::string_view backend_words[] = {"mkl", "cublas", "cutlass", "cutlass_micro_block",
                                                     "cutlass_micro_thread"};

inline constexpr DType element_types[] = {DType::boolean, DType::i8,   DType::i16, DType::i32, DType::i64,
                                          DType::f16,     DType::bf16, DType::f32, DType::f64, DType::u8,
                                          DType::u16,     DType::u32,  DType::u64};
inline constexpr std::string_view type_words[] = {"bool", "i8",  "i16", "i32", "i64", "f16", "bf16",
                                                  "f32",  "f64", "u8",  "u16", "u32", "u64"};

/// A name that is one of these is written in quotes.
inline constexpr std::string_view reserved_words[] = {"alloc",  "assert", "assume", "else", "eval",   "false",
                                                      "for",    "free",   "if",     "inf",  "kernel", "mark_version",
                                                      "matmul", "nan",    "seq",    "sync", "true",   "var"};

template <class Struct, class T>
using Named = std::pair<std::string_view, T Struct::*>;

inline constexpr Named<MatMul, Ref<Expr>> matmul_operands[] = {{"a", &MatMul::a},
                                                               {"b", &MatMul::b},
                                                               {"c", &MatMul::c},
                                                               {"alpha", &MatMul::alpha},
                                                               {"beta", &MatMul::beta},
                                                               {"m", &MatMul::m},
                                                               {"k", &MatMul::k},
                                                               {"n", &MatMul::n},
                                                               {"lda", &MatMul::lda},
                                                               {"ldb", &MatMul::ldb},
                                                               {"ldc", &MatMul::ldc},
                                                               {"stride_a", &MatMul::stride_a},
                                                               {"stride_b", &MatMul::stride_b},
                                                               {"stride_c", &MatMul::stride_c},
                                                               {"batch_size", &MatMul::batch_size}};
inline constexpr Named<MatMul, bool> matmul_flags[] = {{"a_row_major", &MatMul::a_is_row_major},
                                                       {"b_row_major", &MatMul::b_is_row_major},
                                                       {"c_row_major", &MatMul::c_is_row_major}};
inline constexpr Named<ForProperty, bool> loop_flags[] = {{"unroll", &ForProperty::unroll},
                                                          {"vectorize", &ForProperty::vectorize},
                                                          {"prefer_libs", &ForProperty::prefer_libs}};

/// A number that is no enumerator, as loaded IR might hold, is an error.
template <class Enum>
std::string_view word_for(Enum value, Words words) {
  if (static_cast<std::size_t>(value) >= words.size()) throw Error("an enumeration of the loop IR is out of range");
  return words[static_cast<std::size_t>(value)];
}

inline const BinarySpelling& spelling(BinaryOp op) { return binary_spellings[static_cast<std::size_t>(op)]; }

constexpr bool is_digit(char c) { return c >= '0' && c <= '9'; }
constexpr bool is_word_character(char c) { return c == '_' || is_digit(c) || ((c | ' ') >= 'a' && (c | ' ') <= 'z'); }
constexpr bool is_word(std::string_view text) {
  return !text.empty() && !is_digit(text[0]) && std::ranges::all_of(text, is_word_character);
}

}  // namespace congru::loops
