# libquintet, and the files by which CMake, pkg-config and `module` find it. All use relative paths, since a
# package may be unpacked anywhere.
include(CMakePackageConfigHelpers)
include(GNUInstallDirs)

set(package_folder ${CMAKE_INSTALL_LIBDIR}/cmake/quintet)
set_target_properties(libquintet PROPERTIES EXPORT_NAME quintet VERSION ${PROJECT_VERSION} SOVERSION 0)
install(TARGETS libquintet EXPORT quintet INCLUDES DESTINATION ${CMAKE_INSTALL_INCLUDEDIR})
if(TARGET cuda_module)
  install(TARGETS cuda_module DESTINATION ${CMAKE_INSTALL_LIBDIR})
endif()
install(FILES include/quintet.h TYPE INCLUDE)
install(EXPORT quintet NAMESPACE quintet:: FILE quintet-config.cmake DESTINATION ${package_folder})
write_basic_package_version_file(packaging/quintet-config-version.cmake COMPATIBILITY SameMajorVersion)
install(FILES ${PROJECT_BINARY_DIR}/packaging/quintet-config-version.cmake DESTINATION ${package_folder})

file(RELATIVE_PATH lib_to_include ${CMAKE_INSTALL_FULL_LIBDIR} ${CMAKE_INSTALL_FULL_INCLUDEDIR})
configure_file(packaging/quintet.pc.in packaging/quintet.pc @ONLY)
install(FILES ${PROJECT_BINARY_DIR}/packaging/quintet.pc DESTINATION ${CMAKE_INSTALL_LIBDIR}/pkgconfig)

file(RELATIVE_PATH data_to_bin ${CMAKE_INSTALL_FULL_DATADIR} ${CMAKE_INSTALL_FULL_BINDIR})
file(RELATIVE_PATH data_to_lib ${CMAKE_INSTALL_FULL_DATADIR} ${CMAKE_INSTALL_FULL_LIBDIR})
file(RELATIVE_PATH data_to_include ${CMAKE_INSTALL_FULL_DATADIR} ${CMAKE_INSTALL_FULL_INCLUDEDIR})
configure_file(packaging/modulefile.in packaging/modulefile @ONLY)
install(FILES ${PROJECT_BINARY_DIR}/packaging/modulefile DESTINATION ${CMAKE_INSTALL_DATADIR}/modulefiles/quintet
        RENAME ${PROJECT_VERSION})
