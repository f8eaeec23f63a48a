# The Meson project in XL_PROJECT. Meson configures it, and its commands become a target here.
file(WRITE ${CMAKE_BINARY_DIR}/from_meson.py @from_meson.py@)
string(JOIN " " flags ${CMAKE_C_FLAGS} ${FLAGS})
if(EXISTS "${PACKAGES}")
  string(APPEND flags " -I${PACKAGES}/include -I${PACKAGES}/include/${TRIPLE}")
endif()
execute_process(COMMAND python3 -B ${CMAKE_BINARY_DIR}/from_meson.py "${XL_PROJECT}"
  ${CMAKE_BINARY_DIR}/project "${XL_TARGET}" "${XL_NO_TARGET}" ${CMAKE_SYSTEM_PROCESSOR}
  ${CMAKE_C_BYTE_ORDER} ${CMAKE_C_COMPILER} ${CMAKE_CXX_COMPILER} ${CMAKE_AR} "${flags}"
  "${CMAKE_EXE_LINKER_FLAGS}" ${XL_OPTIONS}
  RESULT_VARIABLE status OUTPUT_VARIABLE said ERROR_VARIABLE said)
if(status)
  message(NOTICE "${said}")
  message(FATAL_ERROR "Meson failed")
endif()
add_library(from_meson STATIC)
target_compile_options(from_meson PRIVATE -g)
include(${CMAKE_BINARY_DIR}/project/sources.cmake)
set(XL_LIBRARIES from_meson)
target_link_libraries(functions INTERFACE from_meson)
