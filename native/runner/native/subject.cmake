set(CROSSLANE_REFUSE_UNDEFINED ON)
add_subdirectory(.. library)
target_link_libraries(runner PRIVATE crosslane_kernels)
