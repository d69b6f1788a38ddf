# Run at installation. Slurm starts a copy of a template, which therefore cannot look for the program beside itself.
# Each is given the program's path, or in a package, which may be unpacked anywhere, its name on PATH.
get_filename_component(prefix "${CMAKE_INSTALL_PREFIX}/" ABSOLUTE)
get_filename_component(program "${program}" ABSOLUTE BASE_DIR "${prefix}")
get_filename_component(folder "${folder}" ABSOLUTE BASE_DIR "${prefix}")
if("$ENV{DESTDIR}${prefix}" MATCHES "/_CPack_Packages/")
  set(program quintet)
endif()
string(REPLACE "'" "'\\''" program "${program}")

foreach(template IN LISTS templates)
  get_filename_component(name "${template}" NAME)
  file(READ "$ENV{DESTDIR}${folder}/${name}" text)
  string(REPLACE ":-build/quintet}" ":-'${program}'}" text "${text}")
  file(WRITE "$ENV{DESTDIR}${folder}/${name}" "${text}")
endforeach()
