# One more copy of some sources. Each symbol that it defines gets the prefix.
function(xl_add_copy prefix)
  cmake_parse_arguments(PARSE_ARGV 1 copy "" "" "FILES;OPTIONS")
  add_library(${prefix} STATIC ${copy_FILES})
  target_include_directories(${prefix} PRIVATE ${SOURCES}
    $<TARGET_PROPERTY:functions,INTERFACE_INCLUDE_DIRECTORIES>)
  target_compile_options(${prefix} PRIVATE ${copy_OPTIONS} -fno-lto)
  set(names ${CMAKE_BINARY_DIR}/${prefix}names)
  add_custom_command(TARGET ${prefix} POST_BUILD VERBATIM
    COMMAND ${CMAKE_NM} -gj --defined-only $<TARGET_FILE:${prefix}>
      | sed -n "s/^[^:][^:]*$/& ${prefix}&/p" | sort -u > ${names}
    COMMAND ${CMAKE_OBJCOPY} --redefine-syms=${names} $<TARGET_FILE:${prefix}>)
  target_link_libraries(functions INTERFACE ${prefix})
  target_link_libraries(${prefix} PRIVATE ${XL_LIBRARIES})
endfunction()
