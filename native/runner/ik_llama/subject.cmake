enable_language(CXX)
set(CMAKE_CXX_STANDARD 20) # the fork sets it outside its ggml folder
add_subdirectory(../../ik_llama ik_llama EXCLUDE_FROM_ALL)
# Lines but no variables: the same code, from templates that otherwise take far longer.
target_compile_options(ggml PRIVATE $<$<COMPILE_LANGUAGE:CXX>:-g1>)

# Flash attention has a file for each size of head, and each takes minutes.
set(FLASH_HEAD_SIZES 128_128 CACHE STRING "Of keys and of values, as in 64_64;192_128, or all")
file(GLOB head_files ../../ik_llama/src/iqk/fa/iqk_fa_*.cpp)
foreach(source IN LISTS head_files)
  string(REGEX REPLACE ".*iqk_fa_(.*)\\.cpp" "\\1" sizes ${source})
  if(sizes IN_LIST FLASH_HEAD_SIZES OR FLASH_HEAD_SIZES STREQUAL "all")
    string(APPEND built_heads " head-${sizes}")
  else()
    set_source_files_properties(${source} TARGET_DIRECTORY ggml PROPERTIES HEADER_FILE_ONLY ON)
    string(APPEND left_out "IQK_FA_CASE(iqk_fa_${sizes}) { return false; }\n")
  endif()
endforeach()
if(left_out)
  file(WRITE ${CMAKE_BINARY_DIR}/left_out.cpp "#include \"iqk/fa/iqk_fa_templates.h\"\n${left_out}")
  target_sources(ggml PRIVATE ${CMAKE_BINARY_DIR}/left_out.cpp)
endif()
target_link_libraries(runner PRIVATE ggml m)
set_target_properties(runner PROPERTIES LINKER_LANGUAGE CXX)

target_sources(runner PRIVATE ggml/attention.c ggml/graphs.c ggml/rope.c ggml/rows.c
  ggml/sorting.c ggml/sums.c ggml/tables.c ggml/traits.c)
target_include_directories(runner PRIVATE ik_llama)
target_compile_definitions(runner PRIVATE BUILT_HEADS="${built_heads}")
target_link_options(runner PRIVATE -Wl,--wrap=execlp -Wl,--wrap=qsort)

# The iqk functions have more arguments than a wrapper passes on. Their graph is checked instead.
set(KERNEL_LIBRARIES ggml)
set(KERNEL_NAMES "(ggml_vec_|(de)?quantize_row_|ggml_[a-z0-9_]*[0-9]_row)[A-Za-z0-9_]*|ggml_graph_compute")
