# The module `nccl_module`, if NCCL is there, and the library `quintet_nccl`, which tells its users whether it is.
add_library(quintet_nccl INTERFACE)

if(QUINTET_NCCL AND QUINTET_CUDA)
  set(nccl_roots HINTS ${NCCL_ROOT} ENV NCCL_HOME ENV NCCL_ROOT ENV EBROOTNCCL) # as cluster modules set them
  find_path(NCCL_INCLUDE_DIR nccl.h ${nccl_roots} ${CUDAToolkit_INCLUDE_DIRS} PATH_SUFFIXES include)
  find_library(NCCL_LIBRARY nccl ${nccl_roots} ${CUDAToolkit_LIBRARY_DIR} PATH_SUFFIXES lib lib64)
endif()

if(QUINTET_NCCL AND QUINTET_CUDA AND NCCL_INCLUDE_DIR AND NCCL_LIBRARY)
  message(STATUS "quintet: NCCL from ${NCCL_LIBRARY}")
  quintet_module(nccl src/comm/nccl/module.c src/comm/comm.c src/util/strbuf.c)
  target_include_directories(nccl_module SYSTEM PRIVATE ${NCCL_INCLUDE_DIR})
  target_link_libraries(nccl_module PRIVATE ${NCCL_LIBRARY} CUDA::cudart_static Threads::Threads m)
  add_dependencies(quintet_nccl nccl_module)
elseif(QUINTET_NCCL AND NOT QUINTET_NCCL STREQUAL AUTO)
  message(FATAL_ERROR "QUINTET_NCCL is on, but it needs CUDA, nccl.h and libnccl; set NCCL_HOME to NCCL's prefix")
elseif(QUINTET_CUDA)
  message(STATUS "quintet: no NCCL, so GPUs exchange rows through MPI")
endif()
target_compile_definitions(quintet_nccl INTERFACE QUINTET_HAS_NCCL=$<TARGET_EXISTS:nccl_module>)
