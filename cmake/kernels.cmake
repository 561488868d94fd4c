# Finds the project's kernel modules, builds them as the target msimd_kernels, and installs them.
function(msimd_add_kernels)
  cmake_parse_arguments(PARSE_ARGV 0 arg "" "COMPONENT" "PACKAGES")
  _msimd_check_arguments("msimd_add_kernels([PACKAGES <folder>...] [COMPONENT <name>])")
  if(TARGET msimd_kernels)
    _msimd_fail("msimd_add_kernels() is called twice" "call it once, with all the folders after PACKAGES")
  endif()
  _msimd_describe_project()
  get_property(request GLOBAL PROPERTY _msimd_project)
  foreach(folder IN LISTS arg_PACKAGES)
    cmake_path(ABSOLUTE_PATH folder NORMALIZE)
    _msimd_tell(package "${folder}")
  endforeach()
  _msimd_ask(kernels)
  set_property(GLOBAL PROPERTY _msimd_kernel_sources "${answer_sources}")

  # Any new Python file may be a kernel module, or its stub.
  file(GLOB_RECURSE watched CONFIGURE_DEPENDS ${answer_patterns})

  foreach(recipe output destination IN ZIP_LISTS answer_recipes answer_outputs answer_destinations)
    cmake_path(GET recipe STEM LAST_ONLY module)
    add_custom_command(OUTPUT "${output}"
                       COMMAND ${helper} build-kernels "${recipe}"
                       DEPENDS "${recipe}"
                       DEPFILE "${recipe}.d"
                       COMMENT "Building kernel module ${module}"
                       VERBATIM)
    cmake_path(GET output PARENT_PATH folder)
    _msimd_install("${folder}" "${destination}" "${arg_COMPONENT}")
  endforeach()
  add_custom_target(msimd_kernels ALL DEPENDS ${answer_outputs})
endfunction()
