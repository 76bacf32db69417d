cmake_minimum_required(VERSION 3.25)
project(congru VERSION 0.2.0 LANGUAGES CXX
        DESCRIPTION "Values, containers, structural identity and interned constants for tensor compilers")

if(NOT DEFINED CMAKE_UNITY_BUILD)
  set(CMAKE_UNITY_BUILD ON)
endif()

option(CONGRU_BUILD_LIBRARY "Build congru::congru and congru::loops; without it there is only congru::fixed" ON)
option(CONGRU_BUILD_MODELS "Build congru::models and the congru command" ${PROJECT_IS_TOP_LEVEL})
option(CONGRU_INSTALL "Add install rules" ${PROJECT_IS_TOP_LEVEL})
option(CONGRU_BUILD_PYTHON "Build the Python package, which needs nanobind" OFF)
option(CONGRU_BUILD_TESTS "Build the tests and examples" OFF)
option(CONGRU_BUILD_BENCHMARKS "Build the benchmarks, which need their peers" OFF)

include(GNUInstallDirs)
include(cmake/Licences.cmake)

if(PROJECT_IS_TOP_LEVEL)
  if(NOT CMAKE_BUILD_TYPE)
    set(CMAKE_BUILD_TYPE Release CACHE STRING "" FORCE)
  endif()
  set(CMAKE_CXX_EXTENSIONS OFF)
  set(CMAKE_RUNTIME_OUTPUT_DIRECTORY ${PROJECT_BINARY_DIR}/bin)
  # Aggregates here leave trailing fields to their defaults, as `make` does.
  add_compile_options("$<$<COMPILE_LANGUAGE:CXX>:-Wall;-Wextra;-Wconversion;-Wno-missing-field-initializers>")
  # Clang reports a deprecated call inside libstdc++ 12's own stable_sort.
  add_compile_options($<$<CXX_COMPILER_ID:Clang>:-Wno-deprecated-declarations>)
endif()

add_subdirectory(src)

if(CONGRU_BUILD_PYTHON)
  add_subdirectory(python)
endif()
if(CONGRU_INSTALL)
  include(cmake/Install.cmake)
endif()
if(CONGRU_BUILD_TESTS)
  enable_testing()
  add_subdirectory(tests)
endif()
if(CONGRU_BUILD_BENCHMARKS)
  add_subdirectory(bench)
endif()
