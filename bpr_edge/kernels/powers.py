"""Logarithms and powers of two in plain float32 arithmetic, good to a millionth.

A loop that uses these is vectorised, while one that calls the C library is not.
"""

import math

import numpy as np

from .compiling import step
from .simd import Simd, absolute, float_bits, multiply_add, nearest_whole

_FRACTION_BITS = 23
_ROOT_HALF = np.float32(math.sqrt(0.5)).view(np.int32)
# log2 of (1 + z) / (1 - z) by odd powers of z, and 2^x by all powers of x.
_LOG_SERIES = tuple(np.float32(2 / power / math.log(2)) for power in (7, 5, 3, 1))
_POWER_SERIES = tuple(np.float32(math.log(2) ** power / math.factorial(power)) for power in range(6, -1, -1))


@step
def log2(value: np.float32) -> np.float32:
    """Of a positive number."""
    bits = np.float32(value).view(np.int32)
    whole = np.int32(np.int32(bits - _ROOT_HALF) >> _FRACTION_BITS)
    near_one = np.int32(bits - (whole << _FRACTION_BITS)).view(np.float32)
    z = (near_one - np.float32(1)) / (near_one + np.float32(1))
    return np.float32(whole) + z * _polynomial(_LOG_SERIES, z * z)


@step
def exp2(power: np.float32) -> np.float32:
    held = min(max(np.float32(power), np.float32(-126)), np.float32(126))
    whole = np.floor(held + np.float32(0.5))
    scale = np.int32((np.int32(whole) + 127) << _FRACTION_BITS).view(np.float32)
    return scale * _polynomial(_POWER_SERIES, held - whole)


@step
def _polynomial(coefficients: tuple, x: np.float32) -> np.float32:
    value = np.float32(0)
    for coefficient in coefficients:
        value = value * x + coefficient
    return value


@step
def rough_log2(values: Simd) -> Simd:
    """Of positive lanes, good to 0.01. The bits of a float are a logarithm already, but for a slight sag."""
    linear = multiply_add(float_bits(values), 2.0**-_FRACTION_BITS, -127)
    off_whole = absolute(linear - nearest_whole(linear))
    return multiply_add(off_whole * (1 - off_whole), 0.346, linear)
