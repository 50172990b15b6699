"""Holding both sides to AVX2, which is what most laptops have. Libraries choose their code as they load."""

import os
import sys

import cv2
import numba
import numpy as np

ENVIRONMENT = {
    "NUMBA_CPU_NAME": "haswell",
    "NUMBA_CPU_FEATURES": "",
    "OPENCV_CPU_DISABLE": "AVX512F,AVX512-COMMON,AVX512-SKX,AVX512-CNL,AVX512-CLX,AVX512-ICL,AVX_VNNI",
    "OPENCV_IPP": "avx2",
    "NPY_DISABLE_CPU_FEATURES": "X86_V4 AVX512_ICL AVX512_SPR",
}


def hold() -> None:
    """Start the command again with these settings, unless it has them. Its children inherit them."""
    if not ENVIRONMENT.items() <= os.environ.items():
        os.execve(sys.executable, sys.orig_argv, os.environ | ENVIRONMENT)
    if users := _users_of_avx512():
        sys.exit(f"AVX-512 is still on in {', '.join(users)}; correct ENVIRONMENT in {__file__}")


def _users_of_avx512() -> list[str]:
    """The variables' names and values change between releases, and a wrong one is ignored."""
    square = numba.njit(lambda values: values * values)
    square(np.ones(1, np.float32))
    opencv = [name for name in cv2.getCPUFeaturesLine().split() if not name.endswith("?")]
    numpy = [
        loop["current"] for loops in np.lib.introspect.opt_func_info().values() for loop in loops.values()
    ]
    uses = {
        "Numba": "zmm" in square.inspect_asm(square.signatures[0]),
        "OpenCV": any("AVX512" in name for name in opencv),
        "IPP": "AVX-512" in cv2.ipp.getIppVersion(),
        "NumPy": any("AVX512" in name or "V4" in name for name in numpy),
    }
    return [library for library, used in uses.items() if used]
