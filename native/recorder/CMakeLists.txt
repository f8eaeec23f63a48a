# The program that writes down the graphs of a ggml tree's test-backend-ops.cpp.
cmake_minimum_required(VERSION 3.20)
project(recorder C CXX)

get_filename_component(sources ../.. ABSOLUTE)
add_compile_options("-ffile-prefix-map=${sources}/=" "-ffile-prefix-map=${CMAKE_BINARY_DIR}=." -w)
set(GIT_EXE /bin/true) # trees of early 2025 insist on git
add_subdirectory(../../ggml ggml EXCLUDE_FROM_ALL)

add_executable(recorder tests.cpp record.c)
set_property(SOURCE record.c PROPERTY COMPILE_OPTIONS -O2)
target_compile_features(recorder PRIVATE cxx_std_17)
target_include_directories(recorder PRIVATE ../../tests ../../ggml/src)
target_link_libraries(recorder PRIVATE ggml-base m)

set(wrapped abort ggml_quantize_chunk ggml_get_first_tensor ggml_get_next_tensor ggml_new_tensor
  ggml_new_tensor_1d ggml_new_tensor_2d ggml_new_tensor_3d ggml_new_tensor_4d
  _ZNSt13random_device9_M_getvalEv)
list(TRANSFORM wrapped PREPEND -Wl,--wrap=)
# The tests' own main() never runs, and only it needs a backend.
target_link_options(recorder PRIVATE ${wrapped} -Wl,--unresolved-symbols=ignore-all)
