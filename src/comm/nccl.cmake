# The library `quintet_nccl`: what src/comm needs to use NCCL. Left empty, it selects nccl_absent.c.
add_library(quintet_nccl INTERFACE)

if(QUINTET_NCCL AND QUINTET_CUDA)
  set(nccl_roots HINTS ${NCCL_ROOT} ENV NCCL_HOME ENV NCCL_ROOT ENV EBROOTNCCL) # as cluster modules set them
  find_path(NCCL_INCLUDE_DIR nccl.h ${nccl_roots} ${CUDAToolkit_INCLUDE_DIRS} PATH_SUFFIXES include)
  find_library(NCCL_LIBRARY nccl ${nccl_roots} ${CUDAToolkit_LIBRARY_DIR} PATH_SUFFIXES lib lib64)
endif()

if(QUINTET_NCCL AND QUINTET_CUDA AND NCCL_INCLUDE_DIR AND NCCL_LIBRARY)
  message(STATUS "quintet: NCCL from ${NCCL_LIBRARY}")
  target_compile_definitions(quintet_nccl INTERFACE QUINTET_HAS_NCCL)
  target_include_directories(quintet_nccl SYSTEM INTERFACE ${NCCL_INCLUDE_DIR})
  target_link_libraries(quintet_nccl INTERFACE ${NCCL_LIBRARY} CUDA::cudart_static Threads::Threads)
  get_filename_component(nccl_folder ${NCCL_LIBRARY} DIRECTORY)
  if(NOT nccl_folder IN_LIST CMAKE_C_IMPLICIT_LINK_DIRECTORIES)
    list(PREPEND CMAKE_BUILD_RPATH ${nccl_folder}) # before the toolkit's folder, which may hold another NCCL
  endif()
elseif(QUINTET_NCCL AND NOT QUINTET_NCCL STREQUAL AUTO)
  message(FATAL_ERROR "QUINTET_NCCL is on, but it needs CUDA, nccl.h and libnccl; set NCCL_HOME to NCCL's prefix")
elseif(QUINTET_CUDA)
  message(STATUS "quintet: no NCCL, so GPUs exchange rows through MPI")
endif()
