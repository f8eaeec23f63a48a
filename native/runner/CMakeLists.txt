# The runner for one SUBJECT, whose sources lie in ../../${SUBJECT}.
cmake_minimum_required(VERSION 3.20)
project(runner C)
set(ADAPTER ${SUBJECT} CACHE STRING "The folder here that holds its adapter")

# No trace of the build's folder, so that every engine makes the same bytes.
get_filename_component(sources ../.. ABSOLUTE)
add_compile_options("-ffile-prefix-map=${sources}/=" "-ffile-prefix-map=${CMAKE_BINARY_DIR}=.")
if(CMAKE_C_COMPILER_ID MATCHES Clang) # addr2line loses inlined functions in its DWARF 5
  add_compile_options(-fdebug-default-version=4)
endif()

if(STAND_INS)
  include(soft/soft.cmake)
endif()

file(GLOB variable_parts CONFIGURE_DEPENDS ${ADAPTER}/*.c cpu/${CMAKE_SYSTEM_PROCESSOR}*.c)
add_executable(runner arguments.c buffer.c call.c entries.c faults.c heap.c kernel.c layout.c main.c
  notes.c probes.c proof.c request.c spare_threads.c statics.c symbols.c traps.c turns.c
  wrapped.inc ${variable_parts})
target_include_directories(runner PRIVATE . ${CMAKE_BINARY_DIR})
target_compile_definitions(runner PRIVATE _GNU_SOURCE XL_CPU_HEADER="cpu/${CMAKE_SYSTEM_PROCESSOR}.h")
target_compile_options(runner PRIVATE -O2 -g -Wall -Wextra -fno-strict-aliasing -fno-tree-vectorize
  -fno-math-errno -fno-pie -fno-lto)
target_link_options(runner PRIVATE -static -no-pie)
if(STAND_INS)
  target_link_libraries(runner PRIVATE stand_ins)
  target_sources(runner PRIVATE soft/lacks.c)
endif()
if(SANITIZE)
  include(sanitizers/flags.cmake)
endif()
if(KLEIDIAI_VERSION)
  include(ggml/kleidiai.cmake)
endif()
include(${ADAPTER}/subject.cmake)
if(WATCH_LOCALS)
  include(sanitizers/locals.cmake)
endif()

# The subject has named its KERNEL_LIBRARIES, the KERNEL_NAMES in them that entries.c is to wrap,
# and the SYNCHRONIZING_FILES, whose static data threads may write.
list(TRANSFORM KERNEL_LIBRARIES REPLACE ".+" "$<TARGET_FILE:\\0>" OUTPUT_VARIABLE archives)
add_custom_command(OUTPUT wrapped.inc wrapped.options VERBATIM
  COMMAND ${CMAKE_COMMAND} -DNM=${CMAKE_NM} "-DARCHIVES=${archives}" "-DNAMES=${KERNEL_NAMES}"
          -P ${CMAKE_CURRENT_SOURCE_DIR}/wrap.cmake
  DEPENDS ${KERNEL_LIBRARIES} wrap.cmake)
# The toolchain's archives are those with an absolute path.
set(UNWATCHED "[/]*.a:* */crt*.o *CMakeFiles/runner.dir/*")
foreach(name IN LISTS SYNCHRONIZING_FILES)
  string(APPEND UNWATCHED " *:${name}.o *-${name}.o") # the second is a mutant's
endforeach()
foreach(section .data .data.* .sdata .sdata.* .bss .bss.* .sbss .sbss.* COMMON)
  string(APPEND WATCHED_SECTIONS " EXCLUDE_FILE(${UNWATCHED}) ${section}") # lld needs it each time
endforeach()
configure_file(statics.ld statics.ld @ONLY)
set_property(TARGET runner PROPERTY LINK_DEPENDS ${CMAKE_BINARY_DIR}/statics.ld)
target_link_options(runner PRIVATE -Wl,@wrapped.options -Wl,-T,statics.ld -Wl,-Map,runner.map)
