# The runner for one subject: -DSUBJECT=native, or -DSUBJECT=ggml -DGGML_DIR=<folder>.
cmake_minimum_required(VERSION 3.20)
project(runner C)

file(GLOB adapter CONFIGURE_DEPENDS ${SUBJECT}/*.c)
add_executable(runner buffer.c call.c faults.c main.c request.c cpu/${CMAKE_SYSTEM_PROCESSOR}.c ${adapter})
target_include_directories(runner PRIVATE .)
target_compile_definitions(runner PRIVATE _GNU_SOURCE)
target_compile_options(runner PRIVATE -O2 -g -Wall -Wextra -fno-strict-aliasing -fno-tree-vectorize -fno-pie)
target_link_options(runner PRIVATE -static -no-pie)
include(${SUBJECT}/subject.cmake)
