# find_package(msimd CONFIG REQUIRED) provides msimd_add_kernels() and msimd_multiversion().
#
# These files only describe the project to msimd_build.backends.cmake, which holds the rules.

if(CMAKE_VERSION VERSION_LESS 3.21)
  message(FATAL_ERROR "msimd-build needs CMake 3.21 or later, and this is ${CMAKE_VERSION}.\n"
                      "  help: set cmake.version = \">=3.21\" under [tool.scikit-build], or install a newer CMake")
endif()
cmake_policy(VERSION 3.21...4.1)

# The loader is C, whatever the project is written in.
if(NOT CMAKE_C_COMPILER_LOADED)
  enable_language(C)
endif()

include_guard(GLOBAL)
include("${CMAKE_CURRENT_LIST_DIR}/helper.cmake")
include("${CMAKE_CURRENT_LIST_DIR}/kernels.cmake")
include("${CMAKE_CURRENT_LIST_DIR}/multiversion.cmake")
include("${CMAKE_CURRENT_LIST_DIR}/second_tree.cmake")

# A module may gain libraries and flags anywhere in the project, so it is looked at when all has been read.
function(_msimd_finish)
  get_property(request GLOBAL PROPERTY _msimd_project)
  if(NOT request)
    _msimd_fail("the project finds msimd, but calls neither of its functions, so nothing would be built per target"
                "call msimd_add_kernels(), or msimd_multiversion(<target> DESTINATION <package>)")
  endif()
  get_property(kernel_sources GLOBAL PROPERTY _msimd_kernel_sources)
  _msimd_tell(kernel_source ${kernel_sources})
  _msimd_describe_modules()
  _msimd_ask(finish)
  _msimd_variants_tree(tree)
  if(tree STREQUAL CMAKE_BINARY_DIR)
    _msimd_intercept_builds()
  elseif(answer_targets)
    _msimd_build_in_second_tree("${tree}")
  endif()
  install(CODE "include([==[${CMAKE_CURRENT_FUNCTION_LIST_DIR}/install.cmake]==])
_msimd_check_installed()
_msimd_check_links()" ALL_COMPONENTS)
endfunction()
cmake_language(DEFER DIRECTORY "${CMAKE_SOURCE_DIR}" CALL _msimd_finish)
