# cmake -B build -DPython_EXECUTABLE=$(which python), with the packages congru and nanobind installed.
cmake_minimum_required(VERSION 3.25)
project(shapes LANGUAGES CXX)

find_package(Python 3.10 REQUIRED COMPONENTS Interpreter Development.Module)
execute_process(COMMAND ${Python_EXECUTABLE} -c "import congru, nanobind; print(congru.cmake_dir(), nanobind.cmake_dir(), sep=';', end='')"
                OUTPUT_VARIABLE folders COMMAND_ERROR_IS_FATAL ANY)
find_package(nanobind CONFIG REQUIRED PATHS ${folders})
find_package(congru_python CONFIG REQUIRED PATHS ${folders})

nanobind_add_module(shapes shapes.cpp)
target_link_libraries(shapes PRIVATE congru::python)
