if(NOT TARGET python_module)
  return()
endif()
foreach(device cpu gpu)
  quintet_test(python.${device} "python;${device}"
               "QUINTET_DEVICE=${device};PYTHONPATH=${PROJECT_BINARY_DIR}/python:$ENV{PYTHONPATH};${preload};${mpi_environment}"
               ${QUINTET_PYTHON} -m pytest -q -p no:cacheprovider ${CMAKE_CURRENT_SOURCE_DIR})
endforeach()
