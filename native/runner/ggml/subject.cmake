enable_language(CXX)
# ggml's inline assembly leaves out vsetvli's policies, which Clang 19's own assembler insists on.
if(CMAKE_C_COMPILER_ID STREQUAL "Clang" AND CMAKE_SYSTEM_PROCESSOR STREQUAL "riscv64")
  add_compile_options($<$<COMPILE_LANGUAGE:C>:-fno-integrated-as>)
endif()
# Trees of early 2025 insist on git to number the build. The copy of the sources has no history.
set(GIT_EXE /bin/true)
add_subdirectory(../../ggml ggml EXCLUDE_FROM_ALL)
target_compile_definitions(runner PRIVATE ${TREE_HAS})
target_link_libraries(runner PRIVATE ggml m)
set_target_properties(runner PROPERTIES LINKER_LANGUAGE CXX)
