find_package(GTest REQUIRED)

add_library(test_settings INTERFACE)
target_include_directories(test_settings INTERFACE . ${PROJECT_SOURCE_DIR}/src)
target_link_libraries(test_settings INTERFACE congru::fixed GTest::gmock GTest::gtest_main)
target_link_options(test_settings INTERFACE LINKER:--wrap=_Znwm,--wrap=_ZnwmSt11align_val_t,--wrap=_ZN6congru6detail14allocate_blockEm)
# Optimising the tests' own code takes longer than running it.
target_compile_options(test_settings INTERFACE -O0)
if(CMAKE_CXX_FLAGS MATCHES "-fsanitize")
  target_compile_definitions(test_settings INTERFACE CONGRU_SANITIZED)
endif()
if(CMAKE_CXX_FLAGS MATCHES "-fsanitize=address")
  target_compile_definitions(test_settings INTERFACE CONGRU_ADDRESS_SANITIZED)
endif()

function(congru_test name)
  cmake_parse_arguments(PARSE_ARGV 1 test "" "" "FILES;LIBRARIES")
  add_executable(${name} ${test_FILES})
  target_link_libraries(${name} PRIVATE test_settings ${test_LIBRARIES})
endfunction()

add_library(test_faults OBJECT support/faults.cpp)
target_link_libraries(test_faults PRIVATE test_settings)

file(GLOB library_files CONFIGURE_DEPENDS fixed/*.cpp core/*.cpp containers/*.cpp reflect/*.cpp structure/*.cpp intern/*.cpp attr/*.cpp)
add_library(test_library OBJECT ${library_files} support/language.cpp)
target_link_libraries(test_library PRIVATE test_settings)
set_target_properties(test_library PROPERTIES UNITY_BUILD_BATCH_SIZE 7)
congru_test(library_tests LIBRARIES test_library test_faults congru::congru PkgConfig::congru_xxhash)
add_test(NAME library COMMAND library_tests --gtest_brief=1 --gtest_filter=-Deep.*:Slabs.*)
# In a process of their own: what other tests leave resident would hide what the slabs take.
add_test(NAME slabs COMMAND library_tests --gtest_brief=1 --gtest_filter=Slabs.*)
foreach(through IN ITEMS Nodes Containers Binders)
  add_test(NAME deep_${through} COMMAND library_tests --gtest_brief=1 --gtest_filter=Deep.Through${through})
endforeach()

file(GLOB passes_files CONFIGURE_DEPENDS passes/*.cpp)
congru_test(passes_tests FILES ${passes_files} support/language.cpp LIBRARIES test_faults congru::congru)
add_test(NAME passes COMMAND passes_tests --gtest_brief=1)

if(CMAKE_CXX_FLAGS MATCHES "-fsanitize=thread")
  return()
endif()

# Under a sanitizer, optimising these takes far longer than their tests run.
if(CMAKE_CXX_FLAGS MATCHES "-fsanitize" AND NOT CMAKE_CXX_FLAGS MATCHES "fuzzer")
  target_compile_options(congru_models PRIVATE -O0)
  target_compile_options(congru_cli PRIVATE -O0)
endif()

# A sanitized module loads only into an interpreter that has the sanitizer's runtime. This is one, in a copy of the venv.
if(CMAKE_CXX_FLAGS MATCHES "-fsanitize" AND CONGRU_BUILD_PYTHON)
  target_compile_options(congru_python PRIVATE -O0)
  target_compile_options(nanobind-static PRIVATE -O0)
  find_package(Python REQUIRED COMPONENTS Interpreter Development.Embed)
  add_executable(sanitized_python support/sanitized_python.cpp)
  target_link_libraries(sanitized_python PRIVATE Python::Python)
  set_target_properties(sanitized_python PROPERTIES OUTPUT_NAME python ENABLE_EXPORTS ON
                        RUNTIME_OUTPUT_DIRECTORY ${PROJECT_BINARY_DIR}/venv/bin)
  cmake_path(GET Python_EXECUTABLE PARENT_PATH venv_bin)
  file(MAKE_DIRECTORY ${PROJECT_BINARY_DIR}/venv)
  foreach(part IN ITEMS pyvenv.cfg lib)
    file(CREATE_LINK ${venv_bin}/../${part} ${PROJECT_BINARY_DIR}/venv/${part} SYMBOLIC)
  endforeach()
endif()

file(GLOB loops_files CONFIGURE_DEPENDS loops/*.cpp)
congru_test(loops_tests FILES ${loops_files} LIBRARIES test_faults congru::loops)
target_compile_definitions(loops_tests PRIVATE CONGRU_EXAMPLES="${PROJECT_SOURCE_DIR}/examples")
add_test(NAME loops COMMAND loops_tests --gtest_brief=1)

congru_test(models_tests FILES formats/read_test.cpp formats/write_test.cpp graph/graph_test.cpp released/released_test.cpp support/language.cpp LIBRARIES test_faults congru::models)
target_compile_definitions(models_tests PRIVATE CONGRU_RELEASED="${CMAKE_CURRENT_SOURCE_DIR}/released")
add_test(NAME models COMMAND models_tests --gtest_brief=1)

congru_test(portable_probe_tests FILES containers/map_test.cpp LIBRARIES test_faults congru::congru)
target_compile_definitions(portable_probe_tests PRIVATE CONGRU_PORTABLE_PROBE)
add_test(NAME portable_probe COMMAND portable_probe_tests --gtest_brief=1)

# These objects come before the library on the link line, so they take the place of its own.
set(hashing_files core/hash.cpp core/summary.cpp intern/node_table.cpp structure/equality/pairing.cpp)
list(TRANSFORM hashing_files PREPEND ${PROJECT_SOURCE_DIR}/src/)
add_library(constant_hash OBJECT ${hashing_files})
target_include_directories(constant_hash PRIVATE ${PROJECT_SOURCE_DIR}/src)
target_link_libraries(constant_hash PRIVATE congru::fixed)
target_compile_definitions(constant_hash PRIVATE CONGRU_CONSTANT_HASH)
set_target_properties(constant_hash PROPERTIES UNITY_BUILD OFF)
congru_test(constant_hash_tests FILES support/constant_hash.cpp
            LIBRARIES test_library test_faults constant_hash congru::congru PkgConfig::congru_xxhash)
add_test(NAME constant_hash COMMAND constant_hash_tests --gtest_brief=1
         --gtest_filter=ConstantHash.*:Property.*:Context.*:Equal.*:Sequence.*:Renaming.Is*:Box.*:Match.*:Dense.*:*Attr*:-*NotQuadratic:*EachEditOnce*:*MemoryComesBack*)

# Programs that the Python tests run.
function(congru_program name file library)
  add_executable(${name} ${file} ${ARGN})
  target_include_directories(${name} PRIVATE . ${PROJECT_SOURCE_DIR}/src)
  target_compile_options(${name} PRIVATE -O0)
  target_link_libraries(${name} PRIVATE congru::${library} PkgConfig::congru_xxhash)
endfunction()

foreach(example IN ITEMS calculator lambda kernel_cache ssa)
  congru_program(${example} ../examples/${example}.cpp loops)
endforeach()

congru_program(vectors ../examples/vectors/main.cpp congru)
congru_program(onnx_optimiser ../examples/onnx_optimiser.cpp models)
congru_program(rewrite_onnx formats/rewrite_onnx.cpp models)
congru_program(write_samples released/write.cpp models support/language.cpp)
congru_program(saved_seeds fuzz/saved_seeds.cpp loops)
add_library(fuzz_replay OBJECT fuzz/replay.cpp)
target_link_libraries(fuzz_replay PRIVATE test_settings)
foreach(target IN ITEMS onnx safetensors gguf loops saved)
  if(CMAKE_CXX_FLAGS MATCHES "fuzzer-no-link")
    congru_program(fuzz_${target} fuzz/${target}.cpp models)
    target_link_options(fuzz_${target} PRIVATE -fsanitize=fuzzer)
  else()
    congru_program(fuzz_${target} fuzz/${target}.cpp models $<TARGET_OBJECTS:fuzz_replay>)
  endif()
endforeach()
