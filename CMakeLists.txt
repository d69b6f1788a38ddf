cmake_minimum_required(VERSION 3.18)
project(quintet VERSION 0.1.0 LANGUAGES C DESCRIPTION "solve batches of numerical problems on GPUs or CPUs, over MPI")

if(NOT CMAKE_BUILD_TYPE AND NOT CMAKE_CONFIGURATION_TYPES)
  set(CMAKE_BUILD_TYPE Release CACHE STRING "Build type" FORCE)
endif()
set(QUINTET_CUDA AUTO CACHE STRING "Build the GPU back end: AUTO (if nvcc is found), ON or OFF")
set(QUINTET_NCCL AUTO CACHE STRING "Use NCCL between GPUs: AUTO (if it is found), ON or OFF")
option(QUINTET_PROGRAM "Build the program, which needs MPI and HDF5, and not just the library" ON)
option(QUINTET_NATIVE "Build kernels only for this machine's GPUs, if it has any" OFF)
option(QUINTET_WERROR "Treat compiler warnings as errors" OFF)
option(QUINTET_SANITIZE "Build host code with AddressSanitizer and UndefinedBehaviorSanitizer" OFF)
option(BUILD_TESTING "Build the tests" ON)
set(CMAKE_EXPORT_COMPILE_COMMANDS ON)
set(CMAKE_POSITION_INDEPENDENT_CODE ON)
set(CMAKE_C_VISIBILITY_PRESET hidden)
set(CMAKE_CUDA_VISIBILITY_PRESET hidden)
set(CMAKE_BUILD_RPATH ${PROJECT_BINARY_DIR}) # where test programs find the modules

find_package(OpenMP REQUIRED COMPONENTS C)
find_package(Threads REQUIRED)
set(openblas_roots HINTS ENV OPENBLAS_ROOT ENV EBROOTOPENBLAS) # as cluster modules often set them
find_library(OPENBLAS_LIBRARY openblas ${openblas_roots} PATH_SUFFIXES lib lib64 REQUIRED)
find_path(OPENBLAS_INCLUDE_DIR openblas_config.h ${openblas_roots}
          PATH_SUFFIXES include include/openblas openblas REQUIRED)
set(gmp_roots HINTS ENV GMP_ROOT ENV EBROOTGMP)
find_library(GMP_LIBRARY gmp ${gmp_roots} PATH_SUFFIXES lib lib64 REQUIRED)
find_path(GMP_INCLUDE_DIR gmp.h ${gmp_roots} PATH_SUFFIXES include REQUIRED)

add_library(quintet_settings INTERFACE)
target_include_directories(quintet_settings SYSTEM INTERFACE $<$<COMPILE_LANGUAGE:C>:${GMP_INCLUDE_DIR}>)
target_include_directories(quintet_settings INTERFACE ${PROJECT_SOURCE_DIR} ${PROJECT_SOURCE_DIR}/src)
target_compile_definitions(quintet_settings INTERFACE _GNU_SOURCE QUINTET_VERSION="${PROJECT_VERSION}")
# Contracting a·b + c into one instruction would make results depend on the compiler's choices.
set(c_options -std=c17 -ffp-contract=off -fno-math-errno -Wall -Wextra -Wshadow -Wconversion -Wstrict-prototypes
    -Wno-missing-field-initializers -Wno-psabi) # vectors are passed only to functions that are inlined
if(QUINTET_WERROR)
  list(APPEND c_options -Werror)
endif()
if(QUINTET_SANITIZE)
  set(sanitizers -fsanitize=address -fsanitize=undefined -fno-sanitize-recover=all)
  list(APPEND c_options ${sanitizers} -g -fno-omit-frame-pointer)
  target_link_options(quintet_settings INTERFACE ${sanitizers})
endif()
target_compile_options(quintet_settings INTERFACE "$<$<COMPILE_LANGUAGE:C>:${c_options}>")

function(quintet_seal target)
  target_link_options(${target} PRIVATE LINKER:--exclude-libs,ALL)
  if(NOT QUINTET_SANITIZE) # whose library may be left to the program
    target_link_options(${target} PRIVATE LINKER:--no-undefined)
  endif()
endfunction()

# Loaded by name when it is wanted. It has its own copy of what it links, so that must keep no state.
function(quintet_module name)
  add_library(${name}_module MODULE ${ARGN})
  set_target_properties(${name}_module PROPERTIES PREFIX "" OUTPUT_NAME quintet-${name}-${PROJECT_VERSION}
                        LIBRARY_OUTPUT_DIRECTORY ${PROJECT_BINARY_DIR})
  target_link_libraries(${name}_module PRIVATE quintet_settings)
  quintet_seal(${name}_module)
endfunction()

# A target's transforms once more, for words of 64 bits.
function(quintet_long_words target pattern)
  file(GLOB sources CONFIGURE_DEPENDS ${pattern})
  foreach(source ${sources})
    get_filename_component(name ${source} NAME)
    file(CONFIGURE OUTPUT long_words/${name} CONTENT "#define NTT_LONG_WORDS\n#include \"${source}\"\n")
    target_sources(${target} PRIVATE ${PROJECT_BINARY_DIR}/long_words/${name})
  endforeach()
endfunction()

include(cuda/gpu.cmake) # before the other targets, which take their CUDA architectures from it

# One library per layer. .ci/layers.py says which may include which.
function(quintet_layer name folder)
  file(GLOB_RECURSE sources CONFIGURE_DEPENDS RELATIVE ${PROJECT_SOURCE_DIR} ${folder}/*.c)
  list(FILTER sources EXCLUDE REGEX "^src/cli/main\\.c$")
  if(name STREQUAL tools) # a kind's verifier, generator and importer belong to the program alone
    list(FILTER sources INCLUDE REGEX /tools/)
  else()
    list(FILTER sources EXCLUDE REGEX /tools/)
  endif()
  add_library(${name} STATIC ${sources})
  target_link_libraries(${name} PUBLIC quintet_settings PRIVATE ${ARGN})
endfunction()

quintet_layer(util src/util m Threads::Threads)
quintet_layer(core src/core util ${GMP_LIBRARY})
add_library(comm STATIC src/comm/comm.c) # without its subfolders, which only the program has
target_link_libraries(comm PUBLIC quintet_settings PRIVATE core)
quintet_layer(cpu src/cpu core OpenMP::OpenMP_C ${OPENBLAS_LIBRARY})
quintet_long_words(cpu src/cpu/poly/ntt/*.c)
quintet_layer(linalg src/linalg comm)
quintet_layer(jobs jobs linalg OpenMP::OpenMP_C)
quintet_layer(api src/api jobs cpu gpu OpenMP::OpenMP_C)
target_include_directories(cpu SYSTEM PRIVATE ${OPENBLAS_INCLUDE_DIR})

add_library(libquintet SHARED $<TARGET_OBJECTS:api>)
set_target_properties(libquintet PROPERTIES OUTPUT_NAME quintet)
target_include_directories(libquintet INTERFACE $<BUILD_INTERFACE:${PROJECT_SOURCE_DIR}/include>)
target_link_libraries(libquintet PRIVATE api)
quintet_seal(libquintet)

include(packaging/library_folders.cmake)
set_property(TARGET libquintet APPEND PROPERTY INSTALL_RPATH $ORIGIN) # where the CUDA module is
quintet_record_folders(libquintet ${OPENBLAS_LIBRARY} ${GMP_LIBRARY} ${OpenMP_C_LIBRARIES})
if(TARGET cuda_module)
  quintet_record_folders(cuda_module ${CUDA_cublas_LIBRARY})
endif()

if(SKBUILD) # pip's build
  include(python/python.cmake)
  return()
endif()
include(packaging/library.cmake)
if(NOT QUINTET_PROGRAM)
  return()
endif()

find_package(MPI REQUIRED COMPONENTS C)
find_package(HDF5 1.10.5 REQUIRED COMPONENTS C)
find_package(ZLIB REQUIRED)
find_path(XXHASH_INCLUDE_DIR xxhash.h HINTS ENV XXHASH_ROOT ENV EBROOTXXHASH PATH_SUFFIXES include REQUIRED)
find_package(Iconv REQUIRED) # conda has its own, apart from the C library
include(src/comm/nccl.cmake)

quintet_layer(comm_mpi src/comm/mpi comm MPI::MPI_C ${CMAKE_DL_LIBS} quintet_nccl)
quintet_layer(io io core ${HDF5_C_LIBRARIES} ZLIB::ZLIB Iconv::Iconv OpenMP::OpenMP_C)
quintet_layer(runtime src/runtime api comm_mpi io OpenMP::OpenMP_C)
quintet_layer(tools jobs jobs OpenMP::OpenMP_C)
quintet_layer(cli src/cli runtime tools OpenMP::OpenMP_C)
target_include_directories(io SYSTEM PRIVATE ${HDF5_C_INCLUDE_DIRS} ${XXHASH_INCLUDE_DIR})
target_compile_definitions(io PRIVATE H5_USE_110_API) # later versions give the same names other parameters
if(HDF5_IS_PARALLEL)
  target_link_libraries(io PRIVATE MPI::MPI_C)
endif()

add_executable(quintet src/cli/main.c)
target_link_libraries(quintet PRIVATE cli)

include(packaging/install.cmake)
include(packaging/packages.cmake)

if(BUILD_TESTING)
  enable_testing()
  find_program(QUINTET_PYTHON python3 DOC "A Python with h5py, NumPy and pytest, for the tests")
  include(python/python.cmake)
  add_subdirectory(bench)
  add_subdirectory(tests)
endif()
