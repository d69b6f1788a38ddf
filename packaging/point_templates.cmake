# Run at installation. Slurm starts a copy of a template, which so cannot find the program from its own place.
# Each is given the program's path, or in a package, which may be unpacked anywhere, its name on PATH.
get_filename_component(prefix "${CMAKE_INSTALL_PREFIX}/" ABSOLUTE)
get_filename_component(program "${program}" ABSOLUTE BASE_DIR "${prefix}")
get_filename_component(templates "${templates}" ABSOLUTE BASE_DIR "${prefix}")
if("$ENV{DESTDIR}${prefix}" MATCHES "/_CPack_Packages/")
  set(program quintet)
endif()
string(REPLACE "'" "'\\''" program "${program}")

foreach(name IN LISTS template_names)
  file(READ "$ENV{DESTDIR}${templates}/${name}" text)
  string(REPLACE ":-build/quintet}" ":-'${program}'}" text "${text}")
  file(WRITE "$ENV{DESTDIR}${templates}/${name}" "${text}")
endforeach()
