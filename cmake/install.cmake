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
    if(file STREQUAL answer_loader)
      file(SHA256 "${installed}" digest)
      set_property(GLOBAL APPEND PROPERTY _msimd_loaders "${installed}")
      set_property(GLOBAL APPEND PROPERTY _msimd_digests "${digest}")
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
    if(NOT found STREQUAL digest)
      message(FATAL_ERROR " error: another install() has replaced the loader ${loader}\n"
                          "   help: remove the module's install(TARGETS) line: msimd_multiversion() installs it")
    endif()
  endforeach()
endfunction()
