find_package(Python 3.10 REQUIRED COMPONENTS Interpreter Development.Module)
execute_process(COMMAND ${Python_EXECUTABLE} -m nanobind --cmake_dir OUTPUT_VARIABLE nanobind_ROOT
                OUTPUT_STRIP_TRAILING_WHITESPACE COMMAND_ERROR_IS_FATAL ANY)
find_package(nanobind 3.1 CONFIG REQUIRED)

file(GLOB sources CONFIGURE_DEPENDS native/*.cpp)
nanobind_add_module(congru_python NOMINSIZE NB_SUPPRESS_WARNINGS ${sources})
set_target_properties(nanobind-static PROPERTIES EXPORT_COMPILE_COMMANDS OFF)  # It is not ours to lint.
target_compile_definitions(congru_python PRIVATE CONGRU_VERSION="${PROJECT_VERSION}")
# It holds the whole library, and other modules link to it, so that a process has one registry of types.
target_link_libraries(congru_python PRIVATE $<LINK_LIBRARY:WHOLE_ARCHIVE,congru_models,congru_loops,congru_congru>)
target_link_options(congru_python PRIVATE LINKER:-Bsymbolic-functions LINKER:-soname,$<TARGET_FILE_NAME:congru_python>)
set_target_properties(congru_python PROPERTIES OUTPUT_NAME _native LINK_LIBRARY_OVERRIDE "WHOLE_ARCHIVE,congru_loops,congru_congru"
                      UNITY_BUILD_BATCH_SIZE 9
                      LIBRARY_OUTPUT_DIRECTORY ${PROJECT_BINARY_DIR}/python/congru)

# The build folder gets a package that can be imported.
file(GLOB package CONFIGURE_DEPENDS congru/*.py congru/*.pyi congru/py.typed congru/*.cmake)
file(MAKE_DIRECTORY ${PROJECT_BINARY_DIR}/python/congru)
foreach(file IN LISTS package ITEMS ${PROJECT_SOURCE_DIR}/include)
  cmake_path(GET file FILENAME name)
  file(CREATE_LINK ${file} ${PROJECT_BINARY_DIR}/python/congru/${name} SYMBOLIC)
endforeach()

if(SKBUILD)
  install(TARGETS congru_python DESTINATION congru)
  install(DIRECTORY ${PROJECT_SOURCE_DIR}/include DESTINATION congru)
  install(TARGETS congru_cli DESTINATION ${SKBUILD_SCRIPTS_DIR})
  set(licences ${SKBUILD_METADATA_DIR}/licenses/third-party)
  congru_install_licences(${licences} ${congru_library_packages} ${congru_command_packages})
  congru_install_nanobind_licences(${licences})
endif()
