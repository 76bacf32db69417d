# The licences of the libraries that are compiled into congru's binaries, or bundled with them in a wheel. The texts
# come from the packages that the build uses, so they are those of the very versions.

set(congru_library_packages libfmt-dev libxxhash-dev libssl-dev libprotozero-dev)
set(congru_command_packages nlohmann-json3-dev libcli11-dev)

# Takes the names of Debian's packages, and installs the licence of each as NAME.txt.
function(congru_install_licences destination)
  foreach(package IN LISTS ARGN)
    find_file(text_${package} copyright PATHS ${CMAKE_SYSTEM_PREFIX_PATH} PATH_SUFFIXES share/doc/${package}
              NO_DEFAULT_PATH NO_CACHE)
    if(text_${package})
      file(REAL_PATH ${text_${package}} text)
      install(FILES ${text} DESTINATION ${destination} RENAME ${package}.txt)
    else()
      list(APPEND missing ${package})
    endif()
  endforeach()
  if(missing)
    list(JOIN missing ", " missing)
    message(WARNING "Before you pass this build on, add to ${destination} the licences of: ${missing}")
  endif()
endfunction()

# nanobind's is among its package's metadata. The robin_map inside it has one only at the top of its header.
function(congru_install_nanobind_licences destination)
  set(folder ${PROJECT_BINARY_DIR}/licences)
  file(MAKE_DIRECTORY ${folder})
  execute_process(
    COMMAND ${Python_EXECUTABLE} -c
            "from importlib.metadata import distribution; print(distribution('nanobind').read_text('licenses/LICENSE').strip())"
    OUTPUT_FILE ${folder}/nanobind.txt COMMAND_ERROR_IS_FATAL ANY)
  file(READ ${NB_DIR}/ext/robin_map/include/tsl/robin_map.h header)
  string(FIND "${header}" "#ifndef" length)
  string(SUBSTRING "${header}" 0 ${length} comment)
  file(WRITE ${folder}/robin_map.txt "${comment}")
  install(DIRECTORY ${folder}/ DESTINATION ${destination})
endfunction()
