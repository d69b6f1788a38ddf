# The folders of those shared libraries that the loader does not find by itself. CMake's own choice would leave
# out the folders that a module or conda's compiler has put on the linker's path.
function(quintet_library_folders result)
  set(system "^(/usr)?/lib(64|/${CMAKE_LIBRARY_ARCHITECTURE})?$")
  set(folders "")
  foreach(library IN LISTS ARGN)
    if(TARGET ${library})
      get_target_property(library ${library} LOCATION)
    endif()
    get_filename_component(file ${library} REALPATH)
    get_filename_component(folder ${file} DIRECTORY)
    get_filename_component(linked_from ${library} DIRECTORY)
    if(file MATCHES "\\.so[.0-9]*$" AND NOT folder MATCHES "${system}" AND NOT linked_from MATCHES "${system}")
      list(APPEND folders ${folder})
    endif()
  endforeach()
  list(REMOVE_DUPLICATES folders)
  set(${result} ${folders} PARENT_SCOPE)
endfunction()

# Records where a target's libraries are, and adds those folders to `library_folders`.
macro(quintet_record_folders target)
  quintet_library_folders(folders ${ARGN})
  # Otherwise CMake pads the path with an empty entry, which the loader takes for the current folder.
  set_property(TARGET ${target} PROPERTY BUILD_WITH_INSTALL_RPATH ON)
  set_property(TARGET ${target} APPEND PROPERTY INSTALL_RPATH ${folders})
  list(APPEND library_folders ${folders})
  list(REMOVE_DUPLICATES library_folders)
endmacro()
