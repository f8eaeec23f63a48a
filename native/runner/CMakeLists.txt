# The runner for one subject: -DSUBJECT=native, or -DSUBJECT=ggml with the tree in ../../ggml.
cmake_minimum_required(VERSION 3.20)
project(runner C)

# No trace of the build's folder, so that every engine makes the same bytes.
get_filename_component(sources ../.. ABSOLUTE)
add_compile_options("-ffile-prefix-map=${sources}/=" "-ffile-prefix-map=${CMAKE_BINARY_DIR}=.")

file(GLOB variable_parts CONFIGURE_DEPENDS ${SUBJECT}/*.c cpu/${CMAKE_SYSTEM_PROCESSOR}*.c)
add_executable(runner buffer.c call.c faults.c main.c request.c ${variable_parts})
target_include_directories(runner PRIVATE .)
target_compile_definitions(runner PRIVATE _GNU_SOURCE)
target_compile_options(runner PRIVATE -O2 -g -Wall -Wextra -fno-strict-aliasing -fno-tree-vectorize -fno-pie)
target_link_options(runner PRIVATE -static -no-pie)
include(${SUBJECT}/subject.cmake)
