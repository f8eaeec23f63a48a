# Lists the functions in ARCHIVES that match NAMES, for entries.c and for the linker.
execute_process(COMMAND ${NM} --defined-only --extern-only ${ARCHIVES}
  OUTPUT_VARIABLE listing COMMAND_ERROR_IS_FATAL ANY)
string(REGEX MATCHALL " T (${NAMES})\n" kernels "${listing}")
list(TRANSFORM kernels REPLACE " T (.*)\n" "\\1")
list(REMOVE_DUPLICATES kernels)

list(TRANSFORM kernels REPLACE ".+" "XL_WRAPPED(\\0)\n" OUTPUT_VARIABLE lines)
file(WRITE wrapped.inc ${lines})

set(wrapped ${kernels} malloc calloc realloc memalign aligned_alloc posix_memalign free
  pthread_cond_broadcast pthread_create pthread_join pthread_mutex_lock pthread_mutex_trylock
  pthread_mutex_unlock __stack_chk_fail)
list(TRANSFORM wrapped REPLACE ".+" "--wrap=\\0\n")
file(WRITE wrapped.options ${wrapped})
