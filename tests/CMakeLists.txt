# Labels: unit, cli and library; cpu, gpu or slurm. The last two are skipped where the machine cannot run them.
file(GLOB unit_sources CONFIGURE_DEPENDS unit/*.c)
add_executable(unit ${unit_sources})
target_link_libraries(unit PRIVATE cli)
target_link_options(unit PRIVATE LINKER:--wrap=deadline_cause)
add_executable(traffic mpi/traffic.c)
target_link_libraries(traffic PRIVATE linalg cpu comm_mpi)
add_executable(faults mpi/faults.c)
target_link_libraries(faults PRIVATE linalg cpu comm_mpi)
add_executable(exchange mpi/exchange.c)
target_link_libraries(exchange PRIVATE runtime)
add_executable(quintet_with_dot sixth_kind/dot.c ../jobs/registry.c ../jobs/tools/registry.c ../src/cli/main.c)
target_compile_options(quintet_with_dot PRIVATE "-DMORE_KINDS(KIND)=KIND(dot)")
target_link_libraries(quintet_with_dot PRIVATE cli)
add_executable(faulty_quintet faulty/faults.c faulty/pauses.c ../src/cli/main.c ../io/problem/walk.c)
target_link_libraries(faulty_quintet PRIVATE cli MPI::MPI_C)
target_include_directories(faulty_quintet SYSTEM PRIVATE ${HDF5_C_INCLUDE_DIRS})
target_compile_definitions(faulty_quintet PRIVATE H5_USE_110_API MOST_GROUPS=262144)
target_link_options(faulty_quintet PRIVATE
                    LINKER:--wrap=cpu_backend_open,--wrap=gpu_backend_open,--wrap=pwrite,--wrap=fdatasync
                    LINKER:--wrap=fallocate,--wrap=stage_begin,--wrap=problem_file_read,--wrap=problem_file_read_tile
                    LINKER:--wrap=ticker_start)

set(environment OMPI_ALLOW_RUN_AS_ROOT=1 OMPI_ALLOW_RUN_AS_ROOT_CONFIRM=1 PYTHONDONTWRITEBYTECODE=1
    QUINTET=$<TARGET_FILE:quintet> QUINTET_FAULTY=$<TARGET_FILE:faulty_quintet>
    QUINTET_WITH_DOT=$<TARGET_FILE:quintet_with_dot> MPIEXEC=${MPIEXEC_EXECUTABLE})
# Tests run side by side, so their ranks must neither be bound to the same cores nor spin on them.
list(APPEND environment OMPI_MCA_hwloc_base_binding_policy=none OMPI_MCA_mpi_yield_when_idle=1
     OMP_WAIT_POLICY=passive OPENBLAS_NUM_THREADS=1)
# Or an OpenCL driver that mpirun loads may swallow the USR1 that it should pass on.
list(APPEND environment HWLOC_COMPONENTS=-opencl)
# Or each start spends a third of a second on networks and a daemon.
list(APPEND environment OMPI_MCA_pml=ob1 OMPI_MCA_btl=self,vader OMPI_MCA_ess_singleton_isolated=1)
if(QUINTET_SANITIZE)
  # Open MPI leaks by design, from plug-ins that are unloaded by the time of the report.
  list(APPEND environment ASAN_OPTIONS=protect_shadow_gap=0:allocator_may_return_null=1 QUINTET_SANITIZED=1)
  set(mpi_environment LSAN_OPTIONS=detect_leaks=0)
endif()

if(QUINTET_SANITIZE) # Python loads the library, and was not built with the sanitizer
  execute_process(COMMAND ${CMAKE_C_COMPILER} -print-file-name=libasan.so OUTPUT_VARIABLE asan
                  OUTPUT_STRIP_TRAILING_WHITESPACE)
  set(preload LD_PRELOAD=${asan})
endif()

function(quintet_test name labels extra_environment)
  add_test(NAME ${name} COMMAND ${ARGN})
  set_tests_properties(${name} PROPERTIES LABELS "${labels}" SKIP_RETURN_CODE 77 TIMEOUT 900
                       ENVIRONMENT "${environment};${extra_environment}")
endfunction()

foreach(kind scan polymul rref)
  quintet_test(unit.cpu.grid_${kind} "unit;cpu" "" grid cpu ${kind} 14)
endforeach()
foreach(suite modular resources placement shared_inputs job_cache executor)
  quintet_test(unit.cpu.${suite} "unit;cpu" "" unit cpu ${suite})
endforeach()
set(exchange ${MPIEXEC_EXECUTABLE} --oversubscribe -n 3 $<TARGET_FILE:exchange>)
quintet_test(unit.cpu.exchange "unit;cpu" "${mpi_environment}" ${exchange} cpu)
foreach(transport mpi nccl)
  quintet_test(unit.gpu.exchange_${transport} "unit;gpu" "${mpi_environment}" ${exchange} ${transport})
endforeach()
foreach(ranks 2 3)
  quintet_test(unit.cpu.traffic_${ranks} "unit;cpu" "${mpi_environment}"
               ${MPIEXEC_EXECUTABLE} --oversubscribe -n ${ranks} $<TARGET_FILE:traffic>)
endforeach()
quintet_test(unit.cpu.faults "unit;cpu" "${mpi_environment}"
             ${MPIEXEC_EXECUTABLE} --oversubscribe -n 3 $<TARGET_FILE:faults>)
foreach(device cpu gpu)
  foreach(suite elementwise products panel bits small small_rref scan poly knapsack_rows knapsack deadline bench_rows)
    quintet_test(unit.${device}.${suite} "unit;${device}" "" unit ${device} ${suite})
  endforeach()
endforeach()

function(quintet_cli_test device suite)
  quintet_test(cli.${device}.${suite} "cli;${device}" "QUINTET_DEVICE=${device};${mpi_environment}"
               ${QUINTET_PYTHON} -m pytest -q -p no:cacheprovider ${CMAKE_CURRENT_SOURCE_DIR}/cli/test_${suite}.py)
endfunction()

file(GLOB cli_suites CONFIGURE_DEPENDS RELATIVE ${CMAKE_CURRENT_SOURCE_DIR}/cli cli/test_*.py)
list(TRANSFORM cli_suites REPLACE "^test_(.*)\\.py$" "\\1")
list(REMOVE_ITEM cli_suites slurm two_hosts)
foreach(suite ${cli_suites})
  quintet_cli_test(cpu ${suite})
endforeach()
foreach(suite solve complex families mixed growth rref bits integers certificates scan segments polymul knapsack general_knapsacks grids reuse transport bench faults kills memory stops)
  quintet_cli_test(gpu ${suite})
endforeach()

quintet_test(cli.slurm "cli;slurm" "${mpi_environment}"
             ${QUINTET_PYTHON} -m pytest -q -p no:cacheprovider ${CMAKE_CURRENT_SOURCE_DIR}/cli/test_slurm.py)

add_subdirectory(fuzz)
add_subdirectory(install)
add_subdirectory(library)
add_subdirectory(python)
