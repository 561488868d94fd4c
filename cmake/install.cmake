# Runs during `cmake --install`.

cmake_policy(VERSION 3.21...4.1)

function(_msimd_install_folder folder destination strip)
  string(REGEX REPLACE "[][*?]" "[\\0]" pattern "${folder}")
  file(GLOB names RELATIVE "${folder}" "${pattern}/*")
  if(NOT names)
    message(FATAL_ERROR " error: there is nothing to install in ${folder}\n"
                        "   help: build its target first; with scikit-build-core, add it to build.targets")
  endif()
  cmake_path(ABSOLUTE_PATH destination BASE_DIRECTORY "${CMAKE_INSTALL_PREFIX}")
  foreach(name IN LISTS names)
    _msimd_place_of("${name}" "${destination}" place)
    set(installed "$ENV{DESTDIR}${place}/${name}")
    file(REMOVE "${installed}") # Within a second of ours, another file would count as up to date.
    file(INSTALL "${folder}/${name}" DESTINATION "${place}" USE_SOURCE_PERMISSIONS)
    if(CMAKE_INSTALL_DO_STRIP AND strip AND NOT name MATCHES "\\.pyi?$")
      execute_process(COMMAND ${strip} "${installed}" COMMAND_ERROR_IS_FATAL ANY)
    endif()
    _msimd_is_loader("${installed}" is_loader)
    if(is_loader)
      set_property(GLOBAL APPEND PROPERTY _msimd_loaders "${installed}")
    endif()
  endforeach()
  set(CMAKE_INSTALL_MANIFEST_FILES "${CMAKE_INSTALL_MANIFEST_FILES}" PARENT_SCOPE)
endfunction()

# PyInstaller is told of one folder, the top package's, so hook-a.b.c.py goes from a/b up to a.
function(_msimd_place_of name destination result)
  if(name MATCHES "^hook-[^.]+\\.(.+\\.)[^.]+\\.py$")
    string(REGEX REPLACE "[^.]+\\." "../" upward "${CMAKE_MATCH_1}")
    get_filename_component(destination "${destination}/${upward}" ABSOLUTE)
  endif()
  set(${result} "${destination}" PARENT_SCOPE)
endfunction()

# A forgotten install(TARGETS) would put the baseline in the loader's place, and nobody would see why it is slow.
function(_msimd_check_installed)
  get_property(loaders GLOBAL PROPERTY _msimd_loaders)
  foreach(loader IN LISTS loaders)
    _msimd_is_loader("${loader}" is_loader)
    if(NOT is_loader)
      message(FATAL_ERROR " error: another install() has replaced the loader ${loader}\n"
                          "   help: remove the module's install(TARGETS) line: msimd_multiversion() installs it")
    endif()
  endforeach()
endfunction()

function(_msimd_is_loader file result)
  file(STRINGS "${file}" mention LIMIT_COUNT 1 REGEX "MSIMD_DISABLE")
  string(COMPARE NOTEQUAL "${mention}" "" found)
  set(${result} ${found} PARENT_SCOPE)
endfunction()
