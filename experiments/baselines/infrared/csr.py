"""CSR: Liu, Chen, Ward and Wang, IEEE Signal Processing Letters 23(12), 2016.

Base layers are averaged. Detail layers are coded over SPORCO's 32 filters of 8 x 8, and at each
pixel the source with the larger coefficients nearby supplies them all.
"""

import cv2
import numpy as np
import pyfftw
import sporco.fft
from scipy import fft
from sporco import signal, util
from sporco.admm.cbpdn import ConvBPDN

SMOOTHING, SPARSITY, RADIUS = 5, 0.01, 3
ITERATIONS = 20  # The authors allow 500, and the solver stops after some 120.

# Each pair has a thread and a size of its own, so careful plans are not worth making or keeping.
sporco.fft.pyfftw_threads, sporco.fft.pyfftw_planner_effort = 1, "FFTW_ESTIMATE"
pyfftw.interfaces.cache.set_keepalive_time(2)


def _coder(detail: np.ndarray) -> ConvBPDN:
    rest = [(0, fft.next_fast_len(side, True) - side) for side in detail.shape]
    options = {"MaxMainIter": ITERATIONS, "RelStopTol": 1e-3, "rho": 1.5, "FastSolve": True}
    filters = util.convdicts()["G:8x8x32"].astype(np.float32)
    padded = np.pad(detail, rest, "symmetric").astype(np.float32)
    return ConvBPDN(filters, padded, SPARSITY, ConvBPDN.Options(options))


def fuse(a: np.ndarray, b: np.ndarray) -> np.ndarray:
    bases, codes, activities = [], [], []
    for image in (a, b):
        base, detail = signal.tikhonov_filter(image / 255, SMOOTHING, 16)
        coder = _coder(detail)
        bases.append(base)
        codes.append(coder.solve())
        activities.append(cv2.blur(np.abs(codes[-1]).sum((2, 3, 4)), (2 * RADIUS + 1,) * 2))
    chosen = np.where((activities[0] > activities[1])[..., None, None, None], *codes)
    detail = coder.reconstruct(chosen)[: a.shape[0], : a.shape[1], 0, 0]
    return 255 * ((bases[0] + bases[1]) / 2 + detail)
