if(CMAKE_SYSTEM_PROCESSOR STREQUAL "x86_64")
  file(WRITE ${CMAKE_BINARY_DIR}/nasm.sh @nasm.sh@)
  file(SHA1 ${CMAKE_BINARY_DIR}/nasm.sh script)
  set(CMAKE_ASM_NASM_COMPILE_OBJECT "sh ${CMAKE_BINARY_DIR}/nasm.sh ${script}${NASM_VERSION} \
\"${SOURCES}\" ${CMAKE_OBJCOPY} <DEFINES> <INCLUDES> <FLAGS> -o <OBJECT> -c <SOURCE>")
  enable_language(ASM_NASM)
endif()
