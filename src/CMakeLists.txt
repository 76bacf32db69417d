# Makes `congru_NAME` usable as congru::NAME, here and once installed.
function(congru_publish name)
  add_library(congru::${name} ALIAS congru_${name})
  set_target_properties(congru_${name} PROPERTIES EXPORT_NAME ${name})
  set_property(GLOBAL APPEND PROPERTY congru_libraries congru_${name})
endfunction()

# Each folder compiles as one file, unless CMAKE_UNITY_BUILD is off. That halves a full build.
function(congru_unity_by_folder target)
  set_target_properties(${target} PROPERTIES UNITY_BUILD_MODE GROUP)
  get_target_property(sources ${target} SOURCES)
  foreach(source IN LISTS sources)
    cmake_path(GET source PARENT_PATH folder)
    cmake_path(GET folder FILENAME group)
    if(source MATCHES "/src/structure/")  # Its inner loops call across its folders.
      set(group structure)
    endif()
    set_source_files_properties(${source} PROPERTIES UNITY_GROUP ${group})
  endforeach()
endfunction()

# A library made of the sources in the given layers' folders.
function(congru_library target)
  list(TRANSFORM ARGN REPLACE "(.+)" "${PROJECT_SOURCE_DIR}/src/\\1/*.cpp")
  file(GLOB_RECURSE sources CONFIGURE_DEPENDS ${ARGN})
  add_library(${target} ${sources})
  congru_unity_by_folder(${target})
  target_include_directories(${target} PRIVATE ${PROJECT_SOURCE_DIR}/src)
  target_link_libraries(${target} PUBLIC congru_fixed PRIVATE fmt::fmt)
  # In a large file GCC would use up its allowance for inlining, and leave calls to functions of one line.
  target_compile_options(${target} PRIVATE -fno-semantic-interposition $<$<CXX_COMPILER_ID:GNU>:--param=inline-unit-growth=200>)
  set_target_properties(${target} PROPERTIES
    POSITION_INDEPENDENT_CODE ON
    CXX_VISIBILITY_PRESET default
    VERSION ${PROJECT_VERSION}
    SOVERSION ${PROJECT_VERSION_MAJOR}.${PROJECT_VERSION_MINOR}
    INSTALL_RPATH "$ORIGIN")
endfunction()

add_library(congru_fixed INTERFACE)
target_compile_features(congru_fixed INTERFACE cxx_std_20)
target_include_directories(congru_fixed INTERFACE
  $<BUILD_INTERFACE:${PROJECT_SOURCE_DIR}/include> $<INSTALL_INTERFACE:${CMAKE_INSTALL_INCLUDEDIR}>)
congru_publish(fixed)

if(NOT CONGRU_BUILD_LIBRARY)
  return()
endif()

set(CMAKE_FIND_PACKAGE_TARGETS_GLOBAL ${PROJECT_IS_TOP_LEVEL})
find_package(Threads REQUIRED)
find_package(fmt 9 REQUIRED)
find_package(OpenSSL 3 REQUIRED COMPONENTS Crypto)
find_package(PkgConfig REQUIRED)
pkg_check_modules(congru_xxhash REQUIRED IMPORTED_TARGET GLOBAL libxxhash>=0.8)
find_path(CONGRU_PROTOZERO_INCLUDE_DIR protozero/pbf_reader.hpp REQUIRED)

congru_library(congru_congru core containers reflect structure passes intern attr)
target_link_libraries(congru_congru PRIVATE PkgConfig::congru_xxhash OpenSSL::Crypto Threads::Threads)
target_include_directories(congru_congru SYSTEM PRIVATE ${CONGRU_PROTOZERO_INCLUDE_DIR})
# The first has flags of its own, and the tests replace the others.
set_source_files_properties(core/wide_hash.cpp core/hash.cpp core/summary.cpp intern/node_table.cpp structure/equality/pairing.cpp
                            PROPERTIES SKIP_UNITY_BUILD_INCLUSION ON)
if(CMAKE_SYSTEM_PROCESSOR STREQUAL x86_64)
  set_source_files_properties(core/wide_hash.cpp PROPERTIES COMPILE_OPTIONS -mavx2)
endif()
# GCC vectorises these loops only at -O3.
set_source_files_properties(attr/bulk.cpp attr/non_finite.cpp PROPERTIES SKIP_UNITY_BUILD_INCLUSION ON COMPILE_OPTIONS -O3)
set_target_properties(congru_congru PROPERTIES OUTPUT_NAME congru)
congru_publish(congru)

congru_library(congru_loops loops)
target_link_libraries(congru_loops PUBLIC congru_congru)
set_target_properties(congru_loops PROPERTIES EXCLUDE_FROM_ALL $<NOT:$<BOOL:${CONGRU_INSTALL}>>)
congru_publish(loops)

if(NOT CONGRU_BUILD_MODELS)
  return()
endif()

find_package(nlohmann_json 3.11 REQUIRED)
find_package(CLI11 2.1 REQUIRED)

congru_library(congru_models graph formats inspect)
target_link_libraries(congru_models PUBLIC congru_congru congru_loops)
target_include_directories(congru_models SYSTEM PRIVATE ${CONGRU_PROTOZERO_INCLUDE_DIR}
  $<TARGET_PROPERTY:nlohmann_json::nlohmann_json,INTERFACE_INCLUDE_DIRECTORIES>)
congru_publish(models)

file(GLOB cli_sources CONFIGURE_DEPENDS cli/*.cpp)
add_executable(congru_cli ${cli_sources})
target_include_directories(congru_cli PRIVATE ${PROJECT_SOURCE_DIR}/src)
target_compile_definitions(congru_cli PRIVATE CONGRU_VERSION="${PROJECT_VERSION}")
target_link_libraries(congru_cli PRIVATE congru_models fmt::fmt nlohmann_json::nlohmann_json CLI11::CLI11)
file(RELATIVE_PATH bin_to_lib ${CMAKE_INSTALL_FULL_BINDIR} ${CMAKE_INSTALL_FULL_LIBDIR})
set_target_properties(congru_cli PROPERTIES OUTPUT_NAME congru INSTALL_RPATH "$ORIGIN/${bin_to_lib}")
