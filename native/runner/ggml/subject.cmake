enable_language(CXX)
# ggml's inline assembly leaves out vsetvli's policies, which Clang 19's own assembler insists on.
if(CMAKE_C_COMPILER_ID STREQUAL "Clang" AND CMAKE_SYSTEM_PROCESSOR STREQUAL "riscv64")
  add_compile_options($<$<COMPILE_LANGUAGE:C>:-fno-integrated-as>)
endif()
# Trees of early 2025 insist on git to number the build. The copy of the sources has no history.
set(GIT_EXE /bin/true)
if(GGML_OPENMP)
  set(CMAKE_FIND_LIBRARY_SUFFIXES .a)
endif()
add_subdirectory(../../ggml ggml EXCLUDE_FROM_ALL)
target_link_libraries(runner PRIVATE ggml m)
set_target_properties(runner PROPERTIES LINKER_LANGUAGE CXX)
target_link_options(runner PRIVATE -Wl,--wrap=ggml_cpu_has_avx512 -Wl,--wrap=qsort)
if(TARGET ggml-cpu)
  set_property(SOURCE ggml/built_with.c PROPERTY COMPILE_OPTIONS
    $<FILTER:$<TARGET_PROPERTY:ggml-cpu,COMPILE_OPTIONS>,EXCLUDE,^SHELL:>)
  set_property(SOURCE ../../ggml/src/ggml-cpu/ggml-cpu.c TARGET_DIRECTORY ggml-cpu APPEND PROPERTY
    COMPILE_OPTIONS -include ${CMAKE_CURRENT_LIST_DIR}/relax.h)
endif()

if(GGML_OPENMP AND CMAKE_C_COMPILER_ID STREQUAL "GNU")
  target_sources(runner PRIVATE turns_openmp.c)
  target_compile_definitions(runner PRIVATE XL_OPENMP)
  target_link_options(runner PRIVATE -fopenmp -Wl,--wrap=GOMP_parallel -Wl,--wrap=GOMP_barrier)
endif()

# These hold no kernel, and no kernel calls them. Optimizing them takes a quarter of a cold build.
file(GLOB plumbing ../../ggml/src/ggml-backend*.cpp ../../ggml/src/ggml-opt.cpp ../../ggml/src/gguf.cpp)
set_property(SOURCE ${plumbing} TARGET_DIRECTORY ggml APPEND PROPERTY COMPILE_OPTIONS -O0 -g1)
# Tracking each assignment for the debugger takes a quarter of the time of these, and changes no code.
if(CMAKE_C_COMPILER_ID STREQUAL "GNU")
  file(GLOB portable ../../ggml/src/ggml.c ../../ggml/src/ggml-quants.c ../../ggml/src/ggml-cpu/*ops.cpp
    ../../ggml/src/ggml-cpu/repack.cpp ../../ggml/src/ggml-cpu/tiled/tiled.cpp)
  set_property(SOURCE ${portable} TARGET_DIRECTORY ggml APPEND PROPERTY COMPILE_OPTIONS
    -fno-var-tracking-assignments)
  # Shortening their calls takes four fifths of a link. In a shared library, most stay long too.
  if(CMAKE_SYSTEM_PROCESSOR STREQUAL "riscv64")
    set_property(SOURCE ${plumbing} ${portable} TARGET_DIRECTORY ggml APPEND PROPERTY COMPILE_OPTIONS
      -mno-relax)
  endif()
endif()

set(KERNEL_LIBRARIES ggml-cpu ggml-base)
set(KERNEL_NAMES "(ggml_(vec|gemm|gemv|quantize_mat|compute_forward)_|(de)?quantize_row_|ggml_cpu_(fp32|fp16|bf16)_to_|ggml_[a-z0-9_]*[0-9]_row)[A-Za-z0-9_]*|llamafile_sgemm|ggml_graph_compute")
set(SYNCHRONIZING_FILES ggml-threading.cpp)
# Some trees deal out llamafile's work through a static counter, which one thread resets.
file(GLOB sgemm ../../ggml/src/ggml-cpu/llamafile/sgemm.cpp)
foreach(source IN LISTS sgemm)
  set_property(DIRECTORY APPEND PROPERTY CMAKE_CONFIGURE_DEPENDS ${source})
  file(STRINGS ${source} counters REGEX "static std::atomic<int64_t> current_chunk")
  if(counters)
    list(APPEND SYNCHRONIZING_FILES sgemm.cpp)
  endif()
endforeach()
