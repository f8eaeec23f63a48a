# What find_package(crosslane) loads. It defines the target crosslane::kernels.
include(CMakeFindDependencyMacro)
find_dependency(Threads)
include("${CMAKE_CURRENT_LIST_DIR}/crosslane-targets.cmake")
