# The runner exists by now, so the compile options here reach only the subject.
if(CMAKE_SIZEOF_VOID_P EQUAL 8)
  set(shadow 0x1000000000)
else()
  set(shadow 0x20000000)
endif()
target_sources(runner PRIVATE sanitizers/address.c sanitizers/undefined.c)
target_compile_definitions(runner PRIVATE XL_SHADOW=${shadow})

add_compile_options(-fsanitize=kernel-address,undefined -fno-sanitize=vptr
  -fsanitize-address-use-after-scope)
set(settings instrumentation-with-call-threshold=0 stack=1 globals=1 kernel-mem-intrinsic-prefix=1)
if(CMAKE_C_COMPILER_ID STREQUAL "GNU")
  list(APPEND settings instrument-allocas=1)
  list(TRANSFORM settings PREPEND --param=asan-)
  # Tracking variables through the checks would take most of the time to compile.
  add_compile_options(-fasan-shadow-offset=${shadow} ${settings} -fno-var-tracking)
  # With both, GCC 14 puts the local variables of a frame that holds a scalable vector at address 0.
  add_compile_options(-fno-stack-protector)
  # Such a frame also leaves its ended scopes marked when it returns, and the next one is blamed.
  if(CMAKE_SYSTEM_PROCESSOR MATCHES "riscv|aarch64")
    add_compile_options(-fno-sanitize-address-use-after-scope)
  endif()
else()
  list(APPEND settings mapping-offset=${shadow})
  list(TRANSFORM settings PREPEND "SHELL:-mllvm -asan-")
  # The check of function types reads a mark that the runner's wrappers do not have.
  add_compile_options(-fno-sanitize=function ${settings})
endif()
