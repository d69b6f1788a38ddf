# Where `cmake --install` puts the program and its files.

# The modules lie beside the library, and in the build folder so does the program.
file(RELATIVE_PATH bin_to_lib ${CMAKE_INSTALL_FULL_BINDIR} ${CMAKE_INSTALL_FULL_LIBDIR})
set_property(TARGET quintet APPEND PROPERTY INSTALL_RPATH $ORIGIN $ORIGIN/${bin_to_lib})
quintet_record_folders(quintet ${HDF5_C_LIBRARIES} ${MPI_C_LIBRARIES} ${OPENBLAS_LIBRARY} ${GMP_LIBRARY} ${ZLIB_LIBRARIES}
                       ${OpenMP_C_LIBRARIES})
install(TARGETS quintet)
if(TARGET nccl_module)
  quintet_record_folders(nccl_module ${NCCL_LIBRARY})
  install(TARGETS nccl_module DESTINATION ${CMAKE_INSTALL_LIBDIR})
endif()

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
file(GLOB measurements CONFIGURE_DEPENDS bench/*.md bench/*.json bench/*.svg)
install(FILES ${measurements} DESTINATION ${CMAKE_INSTALL_DOCDIR}/bench)

file(GLOB slurm_templates CONFIGURE_DEPENDS RELATIVE ${PROJECT_SOURCE_DIR} slurm/*.sbatch)
set(slurm_folder ${CMAKE_INSTALL_DATADIR}/quintet/slurm)
install(PROGRAMS ${slurm_templates} slurm/submit-array DESTINATION ${slurm_folder})
install(CODE "set(program [[${CMAKE_INSTALL_BINDIR}/quintet]])
              set(folder [[${slurm_folder}]])
              set(templates ${slurm_templates})")
install(SCRIPT packaging/point_templates.cmake)
