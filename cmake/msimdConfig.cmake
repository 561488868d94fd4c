# find_package(msimd CONFIG REQUIRED) provides msimd_add_kernels() and msimd_multiversion().
#
# These files only describe the project to msimd_build.integrations.cmake, which holds the rules.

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

# A module may gain libraries and flags anywhere in the project, so it is looked at when all has been read.
function(_msimd_finish)
  get_property(request GLOBAL PROPERTY _msimd_project)
  if(NOT request)
    _msimd_fail("the project finds msimd, but calls neither of its functions, so nothing would be built per target"
                "call msimd_add_kernels(), or msimd_multiversion(<target> DESTINATION <package>)")
  endif()
  if(TARGET msimd_kernels)
    _msimd_tell(adds_kernels yes)
  endif()
  _msimd_describe_modules()
  _msimd_ask(finish)
  _msimd_intercept_builds()
  install(CODE "include([==[${CMAKE_CURRENT_FUNCTION_LIST_DIR}/install.cmake]==])\n_msimd_check_installed()"
          ALL_COMPONENTS)
endfunction()
cmake_language(DEFER DIRECTORY "${CMAKE_SOURCE_DIR}" CALL _msimd_finish)
