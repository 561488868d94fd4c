cmake_minimum_required(VERSION 3.15...4.1)
project(layered LANGUAGES C CXX)
find_package(Python REQUIRED COMPONENTS Interpreter Development.Module)
find_package(msimd CONFIG REQUIRED)
set(CMAKE_POSITION_INDEPENDENT_CODE ON)
include_directories(native)

add_custom_command(OUTPUT generated.c
                   COMMAND "${CMAKE_COMMAND}" -E copy "${CMAKE_CURRENT_SOURCE_DIR}/native/generated.c.in" generated.c
                   COMMAND "${CMAKE_COMMAND}" -E echo "layered: a source is generated"
                   DEPENDS native/generated.c.in VERBATIM)
Python_add_library(core MODULE WITH_SOABI native/core.c native/eager.cpp generated.c $<TARGET_OBJECTS:pasted>)
msimd_multiversion(core DESTINATION layered GUARDED wide)

# All that follows comes too late for a copy of the target made at the call.
set_target_properties(core PROPERTIES OUTPUT_NAME _core INSTALL_RPATH "$ORIGIN")
target_compile_definitions(core PRIVATE "GREETING=\"a b\"")
target_compile_options(core PRIVATE -march=haswell $<$<COMPILE_LANGUAGE:C>:-mavx2> -g -Wall -Werror)
target_link_libraries(core PRIVATE $<$<BOOL:ON>:layered::hot> objects wide neighbour)
target_link_options(core PRIVATE -ffast-math)
target_precompile_headers(core PRIVATE native/level.h)

add_library(pasted OBJECT native/part.c)
target_compile_definitions(pasted PRIVATE PART=pasted)
add_library(objects OBJECT native/part.c)
target_compile_definitions(objects PRIVATE PART=objects)
add_library(wide STATIC native/part.c)
target_compile_definitions(wide PRIVATE PART=wide)
target_compile_options(wide PRIVATE -march=haswell)
add_subdirectory(native/hot)
add_subdirectory(native/neighbour)

add_custom_command(TARGET core POST_BUILD
                   COMMAND "${CMAKE_COMMAND}" -E make_directory elsewhere
                   COMMAND "${CMAKE_COMMAND}" -E copy $<TARGET_FILE:core> elsewhere
                   COMMAND "${CMAKE_COMMAND}" -E chdir elsewhere "${Python_EXECUTABLE}" -c
                           "print('layered: a step imports level', __import__('_core').facts()['core'])"
                   VERBATIM)
