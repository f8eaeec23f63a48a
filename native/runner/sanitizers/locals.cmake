# The files in WATCHED_UNITS get AddressSanitizer's check of each write to a local variable.
include(watched_units.cmake)
list(TRANSFORM WATCHED_UNITS PREPEND ${sources}/)
include(sanitizers/shadow.cmake)
if(CMAKE_C_COMPILER_ID STREQUAL "GNU")
  list(APPEND address_checks --param=asan-instrument-reads=0 --param=asan-globals=0)
else()
  list(APPEND address_checks -mllvm=-asan-instrument-reads=0 -mllvm=-asan-globals=0)
endif()

set(waiting ${CMAKE_CURRENT_SOURCE_DIR})
while(waiting)
  list(POP_FRONT waiting folder)
  get_property(inner DIRECTORY ${folder} PROPERTY SUBDIRECTORIES)
  list(APPEND waiting ${inner})
  set_property(SOURCE ${WATCHED_UNITS} DIRECTORY ${folder} APPEND PROPERTY COMPILE_OPTIONS
    ${address_checks} -fno-sanitize-address-use-after-scope)
endwhile()
