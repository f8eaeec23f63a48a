"""The functions file, which declares a library's SIMD functions and their references."""
