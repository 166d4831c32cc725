"""When TensorFlow should train through oneDNN, which is either far faster or far slower.

oneDNN has compiled kernels for AVX2 and later. What they do not take falls to a reference kernel
that is hundreds of times slower, because TensorFlow's build rules out the kernels in between.
Nothing here imports TensorFlow, which reads its switch only once.
"""

import os

import cv2

from common import hardware

SWITCH = "TF_ENABLE_ONEDNN_OPTS"
_OPENCV_AVX2 = 11  # CV_CPU_AVX2, which the Python binding does not name.
_BEFORE_AVX2 = ("SSE41", "AVX")
_BEFORE_AVX512 = (*_BEFORE_AVX2, "AVX2", "AVX2_VNNI", "AVX2_VNNI_2")
_BEFORE_BFLOAT16 = (*_BEFORE_AVX512, "AVX512_CORE", "AVX512_CORE_VNNI")


def limit() -> str:
    """The newest instructions that the user lets oneDNN take, or nothing if it may take any."""
    chosen = os.environ.get("ONEDNN_MAX_CPU_ISA") or os.environ.get("DNNL_MAX_CPU_ISA", "")
    return chosen.upper()


def has_compiled_kernels() -> bool:
    return cv2.checkHardwareSupport(_OPENCV_AVX2) and limit() not in _BEFORE_AVX2


def choose() -> None:
    """Unless the user has chosen. TensorFlow's own choice is off on some AMD processors."""
    os.environ.setdefault(SWITCH, "1" if has_compiled_kernels() else "0")


def is_on() -> bool:
    return os.environ.get(SWITCH, "").lower() in ("1", "true")


def is_quick_in_bfloat16() -> bool:
    return is_on() and hardware.has_bfloat16() and limit() not in _BEFORE_BFLOAT16


def is_barred_from_bfloat16() -> bool:
    """TensorFlow asks the processor and not oneDNN, so it would hand over work that then fails."""
    return is_on() and limit() in _BEFORE_AVX512
