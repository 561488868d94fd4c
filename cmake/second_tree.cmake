# Visual Studio and Xcode run the compiler themselves, so the helper cannot stand in front of it. With them the
# project is configured again, in a second build tree with a generator that allows it, and the variants are built there.

# The tree in which the variants are built.
function(_msimd_variants_tree result)
  if(CMAKE_GENERATOR MATCHES "Ninja|Makefiles" AND NOT MSIMD_GENERATOR)
    set(${result} "${CMAKE_BINARY_DIR}" PARENT_SCOPE)
  else()
    set(${result} "${CMAKE_BINARY_DIR}/msimd/tree$<CONFIG>" PARENT_SCOPE)
  endif()
endfunction()

# It is configured while building, since only then does Visual Studio give the compiler its environment.
function(_msimd_build_in_second_tree tree)
  get_property(modules GLOBAL PROPERTY _msimd_modules)
  foreach(target IN LISTS answer_targets)
    get_target_property(type ${target} TYPE)
    if(type STREQUAL "SHARED_LIBRARY" AND NOT target IN_LIST modules)
      _msimd_fail("with ${CMAKE_GENERATOR}, the shared library ${target} cannot be held to the baseline"
                  "make it STATIC, or set CMAKE_GENERATOR=Ninja; for MSVC, build in an x64 Native Tools Command Prompt")
    endif()
  endforeach()
  set(settings "${CMAKE_BINARY_DIR}/msimd/cache.cmake")
  _msimd_copy_cache("${settings}")
  _msimd_second_generator(generator_options)
  add_custom_target(msimd_variants
                    COMMAND "${CMAKE_COMMAND}" -E env --unset=CMAKE_GENERATOR --unset=CMAKE_GENERATOR_PLATFORM
                            --unset=CMAKE_GENERATOR_TOOLSET --unset=CMAKE_GENERATOR_INSTANCE
                            "${CMAKE_COMMAND}" -C "${settings}" ${generator_options} "-DCMAKE_BUILD_TYPE=$<CONFIG>"
                            -S "${CMAKE_SOURCE_DIR}" -B "${tree}"
                    COMMAND "${CMAKE_COMMAND}" --build "${tree}" --target ${modules}
                    COMMENT "Building the variants"
                    VERBATIM)
  foreach(module IN LISTS modules)
    add_dependencies(${module} msimd_variants)
  endforeach()
endfunction()

function(_msimd_second_generator result)
  set(in_visual_studio "${CMAKE_GENERATOR_INSTANCE}/Common7/IDE/CommonExtensions/Microsoft/CMake/Ninja")
  find_program(_msimd_ninja ninja NO_CACHE PATHS "${in_visual_studio}")
  if(MSIMD_GENERATOR)
    set(${result} -G "${MSIMD_GENERATOR}" PARENT_SCOPE)
  elseif(_msimd_ninja)
    set(${result} -G Ninja "-DCMAKE_MAKE_PROGRAM=${_msimd_ninja}" PARENT_SCOPE)
  elseif(MSVC)
    set(${result} -G "NMake Makefiles" PARENT_SCOPE)
  else()
    set(${result} -G "Unix Makefiles" PARENT_SCOPE)
  endif()
endfunction()

# Writes a script for `cmake -C` with this tree's compilers and settings, but for those about the tree itself.
function(_msimd_copy_cache file)
  set(text "")
  get_cmake_property(names CACHE_VARIABLES)
  list(FILTER names EXCLUDE REGEX "^(CMAKE_(MAKE_PROGRAM|BUILD_TYPE|CONFIGURATION_TYPES|GENERATOR.*)|MSIMD_GENERATOR)$")
  foreach(name IN LISTS names)
    get_property(type CACHE "${name}" PROPERTY TYPE)
    get_property(value CACHE "${name}" PROPERTY VALUE)
    string(FIND "${value}" "${CMAKE_BINARY_DIR}/" position)
    if(NOT type MATCHES "INTERNAL|STATIC" AND (position EQUAL -1 OR name MATCHES "^(CMAKE|SKBUILD)_"))
      string(REPLACE UNINITIALIZED STRING type "${type}")
      string(APPEND text "set([==[${name}]==] [==[${value}]==] CACHE ${type} \"\" FORCE)\n")
    endif()
  endforeach()
  foreach(name CMAKE_C_COMPILER CMAKE_CXX_COMPILER) # Visual Studio keeps these out of the cache.
    if(${name})
      string(APPEND text "set(${name} [==[${${name}}]==] CACHE FILEPATH \"\")\n")
    endif()
  endforeach()
  file(WRITE "${file}" "${text}")
endfunction()
