# What holds for this folder only.
string(APPEND CMAKE_C_FLAGS " -DFROM_THE_FOLDER=10 -mavx2")
add_definitions(-DFROM_DEFINITIONS=100)

add_library(hot STATIC hot.c guarded.c)
add_library(layered::hot ALIAS hot)
set_source_files_properties(guarded.c PROPERTIES COMPILE_OPTIONS -mavx)
target_link_libraries(hot PRIVATE deep)

add_library(deep STATIC ../part.c)
target_compile_definitions(deep PRIVATE PART=deep)
