"""What the oracles of several operations share. None of it shares code with any subject.

Correct kernels may add in different orders. A bound is the largest error that such rounding can
cause, around an answer in float64. In docstrings, u = 2^-24, and g(n) = (1 + u)^n - 1 is the
relative error that n roundings can reach. `exp` may be 2 ULP off, which is 4 roundings.
"""
