# Run by CPack on the files of a package. Debian wants man pages compressed, and the licence named copyright.
if(CPACK_GENERATOR STREQUAL "DEB")
  set(usr ${CPACK_TEMPORARY_DIRECTORY}${CPACK_PACKAGING_INSTALL_PREFIX})
  execute_process(COMMAND gzip --best --no-name ${usr}/${CPACK_QUINTET_MANDIR}/man1/quintet.1)
  configure_file(${usr}/${CPACK_QUINTET_DOCDIR}/LICENSE ${usr}/${CPACK_QUINTET_DOCDIR}/copyright COPYONLY)
endif()
