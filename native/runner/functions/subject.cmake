# library.cmake is generated. It makes `functions` from SOURCES, for a target with these NEEDS.
get_filename_component(SOURCES ../../functions ABSOLUTE)
include(functions/library.cmake)
list(TRANSFORM UNITS PREPEND ${SOURCES}/crosslane-calls OUTPUT_VARIABLE units)
add_library(calls STATIC ${units})
target_link_libraries(calls PRIVATE functions)
target_link_libraries(runner PRIVATE calls)
target_compile_definitions(runner PRIVATE XL_TIER="${TIER}" XL_IS_TRIAL=$<BOOL:${IS_TRIAL}>)

# Only its debug information is read, for the prototypes. Linking resolves what that refers to.
list(TRANSFORM UNITS PREPEND functions/check/prototypes OUTPUT_VARIABLE units)
add_executable(prototypes EXCLUDE_FROM_ALL ${units})
foreach(property INCLUDE_DIRECTORIES COMPILE_DEFINITIONS COMPILE_OPTIONS COMPILE_FEATURES)
  set_property(TARGET prototypes APPEND PROPERTY ${property} $<TARGET_PROPERTY:calls,${property}>)
endforeach()
if(XL_LIBRARIES AND NOT TARGET from_meson) # which may generate headers
  add_dependencies(prototypes ${XL_LIBRARIES})
endif()
target_include_directories(prototypes PRIVATE ${SOURCES})
target_compile_options(prototypes PRIVATE -O0 -g -w -fno-lto)
target_link_options(prototypes PRIVATE -nostdlib -Wl,-e,0,-z,muldefs,--unresolved-symbols=ignore-all)

set(KERNEL_LIBRARIES calls)
set(KERNEL_NAMES "xl_none") # the adapter reaches each function through a pointer
if(IS_TRIAL) # for a draft, which must learn what the sources define
  target_link_options(runner PRIVATE -Wl,--unresolved-symbols=ignore-all)
endif()
