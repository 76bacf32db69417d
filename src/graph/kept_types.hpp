// Whether the types that a file gave still hold after an edit.
//
// There is no shape inference here, so a rebuilt operation keeps its file's types only if that is plainly right: it has
// its operator and attributes, and each operand either vouches for its own types, is the same value as before, or was
// replaced by a value of the same known type that is too large to be a shape. Otherwise it drops them and stops
// vouching, and so do its readers.
#pragma once

#include <congru/graph/graph.hpp>

namespace congru::graph {

/// Whether an edit kept an origin that vouches for types, or put an equal one in its place, as interning does. Any
/// other that the edit gave is the editor's word.
bool still_vouches(const Origin* now, const Origin* old);

/// Whether the readers of `old` have the types that they had when they read `now` in its place. Either may be null.
bool keeps_readers_types(const Ref<Term>& now, const Ref<Term>& old);

/// Whether an operation that was rebuilt from `old` has the same types.
bool keeps_types(const Op& now, const Op& old);

/// What `in_place_of` gives the replacement, or the operation of which that is a `Result`. Null if it gives nothing.
Ref<Origin> origin_in_place_of(const Term& old, const Term& replacement);

/// From what the file says, or else from operators that pass an element type on.
std::optional<DType> element_type_of(const Term& value);

/// A copy that has no types, and does not vouch for any.
Ref<Origin> without_types(const Origin& origin);

/// The labels, with that type in place of each one that they have.
Array<Label> with_type(const Array<Label>& labels, const Ref<Type>& type);

}  // namespace congru::graph
