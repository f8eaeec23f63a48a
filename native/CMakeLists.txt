# The kernel library. Its flags are in kernels/tiers.json, which the Python binding reads too.
cmake_minimum_required(VERSION 3.21)
project(crosslane VERSION 0.1.0 LANGUAGES C)

include(GNUInstallDirs)
find_package(Threads REQUIRED)

set(kernels "${CMAKE_CURRENT_SOURCE_DIR}/kernels")
file(READ "${kernels}/tiers.json" recipe)
set_property(DIRECTORY APPEND PROPERTY CMAKE_CONFIGURE_DEPENDS "${kernels}/tiers.json")

# Sets `result` to the items of an array in the recipe, or to the keys of an object.
function(recipe_list result action)
  string(JSON count LENGTH "${recipe}" ${ARGN})
  math(EXPR last "${count} - 1")
  set(items)
  foreach(index RANGE ${last})
    string(JSON item ${action} "${recipe}" ${ARGN} ${index})
    list(APPEND items "${item}")
  endforeach()
  set(${result} "${items}" PARENT_SCOPE)
endfunction()

file(GLOB sources CONFIGURE_DEPENDS "${kernels}/*.c")
add_library(crosslane_kernels STATIC ${sources})
add_library(crosslane::kernels ALIAS crosslane_kernels)
recipe_list(flags GET flags)
target_compile_options(crosslane_kernels PRIVATE ${flags})
target_include_directories(crosslane_kernels
  PUBLIC "$<BUILD_INTERFACE:${CMAKE_CURRENT_SOURCE_DIR}/include>"
         "$<INSTALL_INTERFACE:${CMAKE_INSTALL_INCLUDEDIR}>"
  PRIVATE "${kernels}")
target_link_libraries(crosslane_kernels PRIVATE Threads::Threads)

# No guard page sees an overrun of a local array or an unset variable, but the compiler often does.
option(CROSSLANE_REFUSE_UNDEFINED "Fail the build on code that is provably undefined" OFF)
if(CROSSLANE_REFUSE_UNDEFINED)
  target_compile_options(crosslane_kernels PRIVATE -Werror=array-bounds -Werror=uninitialized)
  if(CMAKE_C_COMPILER_ID STREQUAL "GNU")
    target_compile_options(crosslane_kernels PRIVATE -Werror=aggressive-loop-optimizations
      -Werror=stringop-overflow -Wno-error=maybe-uninitialized)
  endif()
endif()

set(CROSSLANE_WITHOUT_TIERS "" CACHE STRING "Tiers to leave out. Name those above them too")

# Only a tier's own files get its flags, so the library starts on any CPU of the architecture.
recipe_list(tiers MEMBER tiers)
foreach(tier IN LISTS tiers)
  string(JSON folder GET "${recipe}" tiers ${tier} folder)
  string(JSON processors GET "${recipe}" tiers ${tier} processors)
  if(NOT CMAKE_SYSTEM_PROCESSOR MATCHES "${processors}" OR tier IN_LIST CROSSLANE_WITHOUT_TIERS)
    continue()
  endif()
  file(GLOB sources CONFIGURE_DEPENDS "${kernels}/${folder}/*.c")
  if(EXISTS "${kernels}/${folder}/install.c")
    recipe_list(flags GET tiers ${tier} flags)
    target_sources(crosslane_kernels PRIVATE ${sources})
    set_property(SOURCE ${sources} PROPERTY COMPILE_OPTIONS ${flags})
    string(TOUPPER "CL_HAVE_${tier}" definition)
    set_property(SOURCE "${kernels}/dispatch.c" APPEND PROPERTY COMPILE_DEFINITIONS ${definition})
  endif()
endforeach()

if(PROJECT_IS_TOP_LEVEL)
  include(CMakePackageConfigHelpers)
  set(package "${CMAKE_INSTALL_LIBDIR}/cmake/crosslane")
  set_target_properties(crosslane_kernels PROPERTIES
    EXPORT_NAME kernels POSITION_INDEPENDENT_CODE ON)
  write_basic_package_version_file(crosslane-config-version.cmake COMPATIBILITY SameMinorVersion)
  install(TARGETS crosslane_kernels EXPORT crosslane-targets)
  install(EXPORT crosslane-targets NAMESPACE crosslane:: DESTINATION "${package}")
  install(FILES include/crosslane_kernels.h TYPE INCLUDE)
  install(FILES crosslane-config.cmake "${CMAKE_CURRENT_BINARY_DIR}/crosslane-config-version.cmake"
    DESTINATION "${package}")
endif()
