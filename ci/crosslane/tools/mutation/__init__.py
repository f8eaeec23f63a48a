"""Plant small faults in a subject's SIMD kernels, and count how many the cases catch."""
