"""Small stacks that are hard to align or to screen."""

import cv2
import numpy as np

from common import pixels
from common.frame import Frame
from common.io.frames import LazyFrame
from experiments import drawings
from msgan.stacking import Handling, Stack


def planned(frames, **handling):
    """A stack that is screened and aligned, but not fused."""
    lazy = [LazyFrame(lambda x=x, n=n: Frame.of(x, f"frame {n}")) for n, x in enumerate(frames)]
    stack = Stack(lazy, Handling(**handling))
    stack.align()
    return stack


def noisy(image, sigma, seed=0):
    noise = np.random.default_rng(seed).normal(0, sigma, image.shape)
    return (image + noise).round().clip(0, 255).astype(np.uint8)


def bands(truth, positions=range(5), sigma=1.0):
    """Five upright bands at five depths, and a frame for each focus position. Nothing moves."""
    band, frames = np.arange(truth.shape[1]) * 5 // truth.shape[1], []
    for seed, focus in enumerate(positions):
        frame = np.empty(truth.shape, np.float32)
        for depth in range(5):
            blurred = cv2.GaussianBlur(np.float32(truth), (0, 0), 0.01 + 1.5 * abs(depth - focus))
            frame[:, band == depth] = blurred[:, band == depth]
        frames.append(noisy(frame, sigma, seed))
    return frames


def sheet():
    """Confocal planes through a tilted sheet, which is dark where a plane does not cut it."""
    rng, dye = np.random.default_rng(0), 10.0 * pixels.grey(drawings.stack((256, 192), 1)[1])
    light = (dye * np.exp(-((np.arange(256) / 32 - z) ** 2) / 2) for z in range(9))
    return [(rng.poisson(x) + 100).astype(np.uint16) for x in light]


def beads():
    """Planes so far apart that no bead is in two of them. Some planes are empty."""
    rng, light = np.random.default_rng(0), np.full((8, 128, 128), 5, np.float32)
    for z, brightness in ((1, 400), (2, 3000), (3, 3000), (5, 3000), (6, 300)):
        for centre in rng.integers(8, 120, (4, 2)).tolist():
            cv2.circle(light[z], centre, 3, brightness, -1)
    return [(rng.poisson(cv2.GaussianBlur(x, (0, 0), 1)) + 100).astype(np.uint16) for x in light]
