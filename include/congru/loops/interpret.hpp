#pragma once

#include <congru/attr/dense.hpp>
#include <congru/loops/stmt.hpp>
#include <functional>

namespace congru::loops {

/// By the names of a kernel's parameters. A scalar is a tensor of rank 0.
using Arguments = Map<String, Ref<DenseAttr>>;

/// Gives the result of an `Intrinsic`. Values are bools, integers and floats. A `u64` goes by its bits.
using IntrinsicHandler = std::function<Value(std::string_view format, std::span<const Value> arguments)>;

/// Runs a kernel plainly and serially, to check passes against. Returns the buffer parameters that are not
/// inputs. They are interned, so `==` on two results compares every bit.
///
/// Every operation rounds or wraps to its type, and every NaN that it computes is the same one. An output
/// that is not given starts as zeros, as does a local buffer. An index out of range, a division of
/// integers by zero, a failed assertion and a use after `Free` are errors.
[[nodiscard]] Arguments interpret(Context& context, const Kernel& kernel, const Arguments& arguments,
                                  const IntrinsicHandler& intrinsics = {});

/// An `IntrinsicHandler` that gets the whole node, and so knows the types.
using TypedIntrinsicHandler = std::function<Value(const Intrinsic& call, std::span<const Value> arguments)>;

[[nodiscard]] Arguments interpret_typed(Context& context, const Kernel& kernel, const Arguments& arguments,
                                        const TypedIntrinsicHandler& intrinsics);

}  // namespace congru::loops
