cmake_minimum_required(VERSION 3.15...4.1)
project(bindings LANGUAGES CXX)
find_package(Python REQUIRED COMPONENTS Interpreter Development.Module)
find_package(pybind11 CONFIG REQUIRED)
find_package(nanobind CONFIG REQUIRED)
find_package(msimd CONFIG REQUIRED)

pybind11_add_module(with_pybind11 native/with_pybind11.cpp)
msimd_multiversion(with_pybind11 DESTINATION bindings)

nanobind_add_module(with_nanobind native/with_nanobind.cpp)
msimd_multiversion(with_nanobind DESTINATION bindings)
nanobind_add_stub(stub MODULE with_nanobind OUTPUT with_nanobind.pyi
                  PYTHON_PATH $<TARGET_FILE_DIR:with_nanobind> DEPENDS with_nanobind)
install(FILES "${CMAKE_CURRENT_BINARY_DIR}/with_nanobind.pyi" DESTINATION bindings)

set(pyx "${CMAKE_CURRENT_SOURCE_DIR}/native/with_cython.pyx")
add_custom_command(OUTPUT with_cython.c DEPENDS "${pyx}" VERBATIM
                   COMMAND Python::Interpreter -m cython --module-name bindings.with_cython "${pyx}" -o with_cython.c)
Python_add_library(with_cython MODULE WITH_SOABI with_cython.c)
target_include_directories(with_cython PRIVATE native)
msimd_multiversion(with_cython DESTINATION bindings)
