# Builds AVX-512 and AMX source for a CPU with AVX2. STAND_INS names the features that the program
# is to find, and SIMDE the folder of SIMDe's headers. Link the program with `stand_ins`.
set(soft ${CMAKE_CURRENT_LIST_DIR})

# The preprocessor cannot make a #define, so it only lists the names that need one.
execute_process(COMMAND ${CMAKE_C_COMPILER} -E -P -DXL_LISTING ${soft}/intrinsics.h
  OUTPUT_VARIABLE listing COMMAND_ERROR_IS_FATAL ANY)
string(REGEX MATCHALL "xl_defines [a-z0-9_]+" names "${listing}")
list(TRANSFORM names REPLACE "xl_defines (.+)" "#undef \\1\n#define \\1 xl_soft\\1\n")
file(WRITE ${CMAKE_BINARY_DIR}/soft/xl_aliases.h ${names})

# No compiler lists these as read, so they go into its command.
file(SHA1 ${soft}/compile.sh script)
file(SHA1 ${soft}/compile.sed edits)
foreach(language C CXX)
  set(CMAKE_${language}_COMPILER_LAUNCHER
    sh ${soft}/compile.sh ${script}-${edits}-${SIMDE_VERSION} ${SIMDE} ${CMAKE_BINARY_DIR}/soft)
endforeach()

string(REPLACE ";" " " claimed "${STAND_INS}")
add_library(stand_ins INTERFACE)
target_sources(stand_ins INTERFACE ${soft}/claims.c ${soft}/tiles.c)
target_compile_definitions(stand_ins INTERFACE XL_STAND_INS="${claimed}")
target_link_libraries(stand_ins INTERFACE m)
target_link_options(stand_ins INTERFACE -Wl,--wrap=syscall,--wrap=arch_prctl)
