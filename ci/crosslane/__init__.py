"""Test quantized SIMD kernels on CPUs that you do not own."""
