# The script `run` fuzzes. This replays its corpus with any compiler.
file(GLOB corpus CONFIGURE_DEPENDS corpus/*)
add_executable(fuzz_replay replay.c text_formats.c)
target_link_libraries(fuzz_replay PRIVATE io)
quintet_test(unit.cpu.fuzz_corpus "unit;cpu" "" fuzz_replay ${corpus})
