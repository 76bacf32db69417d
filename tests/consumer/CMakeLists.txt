# An outside project. It finds an installed congru, or fetches one if FETCH is a git URL.
cmake_minimum_required(VERSION 3.25)
project(consumer LANGUAGES CXX)

if(FETCH)
  include(FetchContent)
  FetchContent_Declare(congru GIT_REPOSITORY ${FETCH} GIT_TAG main)
  FetchContent_MakeAvailable(congru)
else()
  find_package(congru 0.1 REQUIRED COMPONENTS ${USE})
  if(NOT congru_${USE}_FOUND)
    message(FATAL_ERROR "congru_${USE}_FOUND is not set")
  endif()
endif()

add_executable(consumer ${USE}.cpp)
target_link_libraries(consumer PRIVATE congru::${USE})
