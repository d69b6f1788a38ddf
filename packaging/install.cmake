# What `cmake --install` puts where.
include(GNUInstallDirs)
include(${CMAKE_CURRENT_LIST_DIR}/library_folders.cmake)

quintet_library_folders(library_folders ${NCCL_LIBRARY} ${CUDA_cublas_LIBRARY} ${HDF5_C_LIBRARIES} ${MPI_C_LIBRARIES}
                        ${OPENBLAS_LIBRARY} ${ZLIB_LIBRARIES} ${OpenMP_C_LIBRARIES})
set_property(TARGET quintet APPEND PROPERTY BUILD_RPATH ${library_folders})
set_property(TARGET quintet APPEND PROPERTY INSTALL_RPATH ${library_folders})
install(TARGETS quintet)

if(NOT CMAKE_CROSSCOMPILING) # the page is made by running the program
  set(man_template ${CMAKE_CURRENT_LIST_DIR}/quintet.1.in)
  add_custom_command(OUTPUT quintet.1 DEPENDS quintet ${man_template} VERBATIM
                     COMMAND quintet --reference roff > commands.roff
                     COMMAND sed -e "s/@VERSION@/${PROJECT_VERSION}/" -e "/@COMMANDS@/r commands.roff" -e "/@COMMANDS@/d"
                             ${man_template} > quintet.1)
  add_custom_target(man_page ALL DEPENDS quintet.1)
  install(FILES ${PROJECT_BINARY_DIR}/quintet.1 DESTINATION ${CMAKE_INSTALL_MANDIR}/man1)
endif()
install(FILES packaging/completion.bash DESTINATION ${CMAKE_INSTALL_DATADIR}/bash-completion/completions
        RENAME quintet)

# Laid out as in the source, so that the links between the pages hold.
file(GLOB front_pages CONFIGURE_DEPENDS *.md)
install(FILES ${front_pages} LICENSE DESTINATION ${CMAKE_INSTALL_DOCDIR})
install(DIRECTORY docs examples DESTINATION ${CMAKE_INSTALL_DOCDIR} PATTERN __pycache__ EXCLUDE PATTERN *.h5 EXCLUDE)

file(GLOB slurm_templates CONFIGURE_DEPENDS RELATIVE ${PROJECT_SOURCE_DIR} slurm/*.sbatch)
set(slurm_folder ${CMAKE_INSTALL_DATADIR}/quintet/slurm)
install(PROGRAMS ${slurm_templates} slurm/submit-array DESTINATION ${slurm_folder})
install(CODE "set(program [[${CMAKE_INSTALL_BINDIR}/quintet]])
              set(folder [[${slurm_folder}]])
              set(templates ${slurm_templates})")
install(SCRIPT packaging/point_templates.cmake)
