# Runs during `cmake --install`.

cmake_policy(VERSION 3.21...4.1)

# The helper has listed the files in `folder`, each with its place as seen from the loader's.
function(_msimd_install_folder folder destination strip)
  include("${folder}/contents.cmake" OPTIONAL RESULT_VARIABLE built)
  if(NOT built)
    message(FATAL_ERROR " error: there is nothing to install in ${folder}\n"
                        "   help: build its target first; with scikit-build-core, add it to build.targets")
  endif()
  cmake_path(ABSOLUTE_PATH destination BASE_DIRECTORY "${CMAKE_INSTALL_PREFIX}")
  foreach(file place IN ZIP_LISTS answer_files answer_places)
    get_filename_component(place "${destination}/${place}" ABSOLUTE)
    cmake_path(GET file FILENAME name)
    set(installed "$ENV{DESTDIR}${place}/${name}")
    file(REMOVE "${installed}") # Within a second of ours, another file would count as up to date.
    file(INSTALL "${file}" DESTINATION "${place}" USE_SOURCE_PERMISSIONS)
    if(CMAKE_INSTALL_DO_STRIP AND strip AND (file STREQUAL answer_loader OR file IN_LIST answer_variants))
      execute_process(COMMAND ${strip} "${installed}" COMMAND_ERROR_IS_FATAL ANY)
    endif()
    if(file STREQUAL answer_loader OR file IN_LIST answer_modules)
      file(SHA256 "${installed}" digest)
      set_property(GLOBAL APPEND PROPERTY _msimd_loaders "${installed}")
      set_property(GLOBAL APPEND PROPERTY _msimd_digests "${digest}")
      if(answer_variants AND file STREQUAL answer_loader)
        set_property(GLOBAL APPEND PROPERTY _msimd_loader_names "${name}")
      endif()
    endif()
  endforeach()
  set(CMAKE_INSTALL_MANIFEST_FILES "${CMAKE_INSTALL_MANIFEST_FILES}" PARENT_SCOPE)
endfunction()

# A forgotten install(TARGETS) would put the baseline in the loader's place, and nobody would see why it is slow.
function(_msimd_check_installed)
  get_property(loaders GLOBAL PROPERTY _msimd_loaders)
  get_property(digests GLOBAL PROPERTY _msimd_digests)
  foreach(loader digest IN ZIP_LISTS loaders digests)
    file(SHA256 "${loader}" found)
    if(NOT found STREQUAL digest AND loader MATCHES "[.]py$")
      message(FATAL_ERROR " error: another install() has replaced ${loader} with its source\n"
                          "   help: install the package's Python files before the call to msimd_add_kernels()")
    elseif(NOT found STREQUAL digest)
      message(FATAL_ERROR " error: another install() has replaced the loader ${loader}\n"
                          "   help: remove the module's install(TARGETS) line: msimd_multiversion() installs it")
    endif()
  endforeach()
endfunction()

# While configuring, a link to a module shows only if it names the module's target. One by file name shows here.
function(_msimd_check_links)
  get_property(names GLOBAL PROPERTY _msimd_loader_names)
  if(NOT names)
    return()
  endif()
  list(TRANSFORM names REPLACE "[.+]" "[\\0]")
  list(JOIN names "|" any_name)
  set(binaries ${CMAKE_INSTALL_MANIFEST_FILES})
  list(FILTER binaries INCLUDE REGEX "[.](so[.0-9]*|dylib|pyd|dll)$")
  foreach(binary IN LISTS binaries)
    cmake_path(GET binary STEM own_stem)
    file(STRINGS "$ENV{DESTDIR}${binary}" mentions REGEX "(^|/)(${any_name})$" ENCODING UTF-8)
    foreach(mention IN LISTS mentions)
      cmake_path(GET mention STEM stem)
      if(NOT stem STREQUAL own_stem)
        message(FATAL_ERROR " error: ${binary} links against ${mention}, but that file is now a loader\n"
                            "   help: link to its target with target_link_libraries(), or install ${stem} with "
                            "install(TARGETS) in place of msimd_multiversion()")
      endif()
    endforeach()
  endforeach()
endfunction()
