// How values that were saved with one layout go into the declaration that the program has now.
#pragma once

#include <congru/core/fields.hpp>

namespace congru::detail {

/// What the layouts of a file say of text.
enum class SavedText : std::uint8_t {
  exact,
  /// Version 1 writes `string` for both kinds, so the declaration decides. A `Value` may hold either.
  as_declared,
  as_declared_but_std_in_boxes,
};

struct Plan {
  const FieldType* saved;
  const FieldType* declared;  ///< Null if the value is passed over.
  Kind stored_as;
  bool renumbers = false;                  ///< It is an enum, whose enumerators have changed.
  std::size_t offset = 0;                  ///< In the record around it.
  std::vector<Plan> parts = {};            ///< One for each of the saved type's.
  std::vector<const Field*> unsaved = {};  ///< The declared fields that get their record's defaults.
};

/// An error names the field, starting from `place`, that cannot be read as it is declared.
Plan make_plan(const FieldType& saved, const FieldType* declared, const std::string& place, SavedText text);

/// The type that a saved box becomes: one of the program's if that can hold whatever the file has, or else the generic.
const NodeType& box_for(const FieldType& saved, SavedText text);

}  // namespace congru::detail
