# cmake -S . -B build -DCMAKE_PREFIX_PATH=PREFIX && cmake --build build
cmake_minimum_required(VERSION 3.18)
project(five_kinds LANGUAGES C)

find_package(quintet 0.1 REQUIRED)
add_executable(five_kinds five_kinds.c)
target_link_libraries(five_kinds PRIVATE quintet::quintet)
