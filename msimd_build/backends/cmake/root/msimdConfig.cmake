# Leads find_package() to cmake/, which a wheel has inside msimd_build/ and a checkout beside it.
get_filename_component(_msimd_home "${CMAKE_CURRENT_LIST_DIR}/../../.." ABSOLUTE)
if(NOT EXISTS "${_msimd_home}/cmake/msimdConfig.cmake")
  get_filename_component(_msimd_home "${_msimd_home}" DIRECTORY)
endif()
include("${_msimd_home}/cmake/msimdConfig.cmake")
