"""Test quantized SIMD kernels on CPUs that you do not own."""

__version__ = "0.1.0"
