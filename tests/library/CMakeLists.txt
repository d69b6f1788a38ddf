add_library(posing_library SHARED $<TARGET_OBJECTS:api> posing_gpu.c)
target_link_libraries(posing_library PRIVATE api)
quintet_seal(posing_library)

add_executable(five_kinds ../../examples/library/five_kinds.c)
target_link_libraries(five_kinds PRIVATE quintet_settings libquintet)
quintet_test(library.example "library;cpu" "" five_kinds) # for the sanitizers' check of leaks

function(quintet_library_test name device library)
  quintet_test(library.${name} "library;${device}"
               "QUINTET_CONTEXT=${name};QUINTET_LIBRARY=$<TARGET_FILE:${library}>;${preload};${mpi_environment}"
               ${QUINTET_PYTHON} -m pytest -q -p no:cacheprovider ${CMAKE_CURRENT_SOURCE_DIR})
endfunction()

quintet_library_test(cpu cpu libquintet)
quintet_library_test(posing cpu posing_library)
quintet_library_test(gpu gpu libquintet)
