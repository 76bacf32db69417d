# congru::python, for a nanobind module of your own. The package's native module holds the whole library, so linking to it
# gives your nodes and Python's one registry. Build with the same C++ standard library.
file(GLOB congru_native ${CMAKE_CURRENT_LIST_DIR}/_native.*.so)
add_library(congru::python SHARED IMPORTED)
set_target_properties(congru::python PROPERTIES
  IMPORTED_LOCATION ${congru_native}
  INTERFACE_INCLUDE_DIRECTORIES ${CMAKE_CURRENT_LIST_DIR}/include
  INTERFACE_COMPILE_FEATURES cxx_std_20)
