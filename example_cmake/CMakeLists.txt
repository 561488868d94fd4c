cmake_minimum_required(VERSION 3.21...4.1)
project(fingerprint LANGUAGES C)

find_package(Python REQUIRED COMPONENTS Interpreter Development.Module)
find_package(msimd CONFIG REQUIRED)

add_library(hamming STATIC native/hamming.c)
set_target_properties(hamming PROPERTIES POSITION_INDEPENDENT_CODE ON)

Python_add_library(_core MODULE WITH_SOABI native/module.c)
target_link_libraries(_core PRIVATE hamming)

msimd_multiversion(_core DESTINATION fingerprint) # in place of install(TARGETS _core DESTINATION fingerprint)
msimd_add_kernels()
