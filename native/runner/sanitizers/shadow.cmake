# Adds the runner's answers to AddressSanitizer's checks, and lists their flags in address_checks.
if(CMAKE_SIZEOF_VOID_P EQUAL 8)
  set(shadow 0x1000000000)
else()
  set(shadow 0x20000000)
endif()
target_sources(runner PRIVATE sanitizers/address.c)
target_compile_definitions(runner PRIVATE XL_SHADOW=${shadow})

set(settings instrumentation-with-call-threshold=0 stack=1 kernel-mem-intrinsic-prefix=1)
if(CMAKE_C_COMPILER_ID STREQUAL "GNU")
  list(APPEND settings instrument-allocas=1)
  list(TRANSFORM settings PREPEND --param=asan-)
  # Tracking variables through the checks would take most of the time to compile.
  list(APPEND settings -fasan-shadow-offset=${shadow} -fno-var-tracking)
  # With both, GCC 14 puts the local variables of a frame that holds a scalable vector at address 0.
  list(APPEND settings -fno-stack-protector)
else()
  list(APPEND settings mapping-offset=${shadow})
  list(TRANSFORM settings PREPEND -mllvm=-asan-)
endif()
set(address_checks -fsanitize=kernel-address ${settings})
