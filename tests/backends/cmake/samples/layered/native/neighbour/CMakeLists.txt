add_library(neighbour SHARED ../part.c)
target_compile_definitions(neighbour PRIVATE PART=neighbour)
install(TARGETS neighbour DESTINATION layered)
