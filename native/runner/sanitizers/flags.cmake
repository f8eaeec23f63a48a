# The runner exists by now, so the compile options here reach only the subject.
include(sanitizers/shadow.cmake)
target_sources(runner PRIVATE sanitizers/undefined.c)
add_compile_options(${address_checks} -fsanitize=undefined -fno-sanitize=vptr
  -fsanitize-address-use-after-scope)
if(CMAKE_C_COMPILER_ID STREQUAL "GNU")
  add_compile_options(--param=asan-globals=1)
  # A frame that holds a scalable vector leaves its ended scopes marked, and the next one is blamed.
  if(CMAKE_SYSTEM_PROCESSOR MATCHES "riscv|aarch64")
    add_compile_options(-fno-sanitize-address-use-after-scope)
  endif()
else()
  # The check of function types reads a mark that the runner's wrappers do not have.
  add_compile_options(-mllvm=-asan-globals=1 -fno-sanitize=function)
endif()
