if(NOT SANITIZE) # a sanitizer's checks mislead the compiler's warnings
  set(CROSSLANE_REFUSE_UNDEFINED ON)
endif()
add_subdirectory(.. library)
target_link_libraries(runner PRIVATE crosslane_kernels)

set(KERNEL_LIBRARIES crosslane_kernels)
# The public functions. The adapter reaches the kernels behind them through the library's table.
set(KERNEL_NAMES "cl_(quantize|dequantize|dot|mul_mat|repack|get_rows|rms_norm|soft_max|silu|ngram_rows|ngram_embed)")
set(SYNCHRONIZING_FILES pool.c)
