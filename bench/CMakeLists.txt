# The peers are not built here: peers.py compiles those whose libraries it finds.
add_executable(scaling_model scaling_model.c)
target_link_libraries(scaling_model PRIVATE runtime)
add_executable(grid grid.c)
target_link_libraries(grid PRIVATE cli OpenMP::OpenMP_C)
