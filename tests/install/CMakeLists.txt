quintet_test(install.packages install
             "QUINTET_BUILD=${PROJECT_BINARY_DIR};CMAKE=${CMAKE_COMMAND};CPACK=${CMAKE_CPACK_COMMAND};${mpi_environment}"
             ${QUINTET_PYTHON} -m pytest -q -p no:cacheprovider ${CMAKE_CURRENT_SOURCE_DIR}/test_packages.py)
foreach(suite man_page completion)
  quintet_test(install.${suite} install "QUINTET_BUILD=${PROJECT_BINARY_DIR};${mpi_environment}"
               ${QUINTET_PYTHON} -m pytest -q -p no:cacheprovider ${CMAKE_CURRENT_SOURCE_DIR}/test_${suite}.py)
endforeach()
