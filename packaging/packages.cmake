# `cpack` makes a tarball, and a .deb where Debian's tools are.
set(CPACK_GENERATOR TGZ)
set(CPACK_VERBATIM_VARIABLES ON)
set(CPACK_STRIP_FILES ON)
set(CPACK_PACKAGE_FILE_NAME quintet-${PROJECT_VERSION}-linux-${CMAKE_SYSTEM_PROCESSOR})
set(CPACK_PACKAGE_VENDOR "The quintet authors")
set(CPACK_PACKAGE_CONTACT "The quintet authors <authors@quintet.invalid>")
set(CPACK_PACKAGE_DESCRIPTION
    "quintet solves linear systems, eliminations over GF(p), prefix scans,
polynomial products and knapsacks, from one HDF5 file into another. Every
problem gets a status that says whether its answer can be trusted. libquintet does
the same for arrays in memory.")

# For what dpkg-shlibdeps cannot name: programs, and NVIDIA's libraries, whose packages do not describe them.
# A file that came from no package cannot be required, or dpkg would refuse the very machine that has it.
function(quintet_deb_needs file)
  get_filename_component(file ${file} REALPATH)
  execute_process(COMMAND dpkg-query --search ${file} OUTPUT_VARIABLE owner ERROR_QUIET)
  if(owner MATCHES "^([a-z0-9.+-]+):")
    set(deb_depends ${deb_depends} ${CMAKE_MATCH_1} PARENT_SCOPE)
  else()
    set(deb_recommends ${deb_recommends} ${ARGN} PARENT_SCOPE)
  endif()
endfunction()

find_program(QUINTET_SHLIBDEPS dpkg-shlibdeps)
mark_as_advanced(QUINTET_SHLIBDEPS)
if(QUINTET_SHLIBDEPS)
  list(APPEND CPACK_GENERATOR DEB)
  quintet_deb_needs("${MPIEXEC_EXECUTABLE}")
  if(QUINTET_CUDA)
    quintet_deb_needs(${CUDA_cublas_LIBRARY}
        "libcublas-${CUDAToolkit_VERSION_MAJOR}-${CUDAToolkit_VERSION_MINOR} | libcublas${CUDAToolkit_VERSION_MAJOR}")
  endif()
  if(TARGET nccl_module)
    quintet_deb_needs(${NCCL_LIBRARY} libnccl2)
  endif()
  if(library_folders)
    list(JOIN library_folders "\n  " folder_lines)
    string(APPEND CPACK_PACKAGE_DESCRIPTION "\n\nThis build also looks for its libraries in:\n  ${folder_lines}")
  endif()
  list(JOIN deb_depends ", " CPACK_DEBIAN_PACKAGE_DEPENDS)
  list(JOIN deb_recommends ", " CPACK_DEBIAN_PACKAGE_RECOMMENDS)
  set(CPACK_DEBIAN_PACKAGE_SUGGESTS "bash-completion, hdf5-tools, python3-h5py")
  set(CPACK_DEBIAN_PACKAGE_SHLIBDEPS ON)
  set(CPACK_DEBIAN_PACKAGE_GENERATE_SHLIBS ON)
  set(CPACK_DEBIAN_PACKAGE_SECTION science)
  set(CPACK_DEBIAN_FILE_NAME DEB-DEFAULT)
  set(CPACK_PRE_BUILD_SCRIPTS ${CMAKE_CURRENT_LIST_DIR}/debian_policy.cmake)
  set(CPACK_QUINTET_MANDIR ${CMAKE_INSTALL_MANDIR})
  set(CPACK_QUINTET_DOCDIR ${CMAKE_INSTALL_DOCDIR})
endif()

include(CPack)
file(REMOVE ${CPACK_SOURCE_OUTPUT_CONFIG_FILE}) # its archive would hold the build folders; git archive does better
