"""The focus `plus` network: our own, not the paper's.

It scores one frame's focus at each place. A stack is the softmax of those scores across its frames.
It sees the other frames only through means and maxima, so their number and order do not matter.
"""

import keras
from keras import layers, ops

from common.training import blocks
from common.training.task import Tensor
from msgan.plus import features, solo
from msgan.settings import Settings

LEAN = 4.0  # The most that a pixel's own value adds to its score, for each `Context.reach`.


def _residual(x: Tensor) -> Tensor:
    """With the ReLU after the sum, ONNX Runtime does all three steps in one."""
    start = keras.initializers.VarianceScaling(0.5)
    return layers.ReLU()(
        layers.Conv2D(x.shape[-1], 3, padding="same", kernel_initializer=start)(x) + x
    )


def _in_context(width: int) -> keras.Model:
    """A small U-Net from `Context.inputs` to three numbers for each cell, all channels-first.

    A pixel's score is the first, plus the second times its distance from the stack's mean, plus the
    third times its signed distance. That places a seam to the pixel.
    """
    fine = keras.Input((features.FINE_PLANES, None, None), name="fine")
    broad = keras.Input((features.BROAD_PLANES, None, None), name="broad")
    x = layers.Conv2D(width, 4, 2, padding="same")(layers.Permute((2, 3, 1))(fine))
    skips = [layers.ReLU()(layers.Conv2D(width, 1)(layers.Permute((2, 3, 1))(broad)) + x)]
    for times in (2, 3, 4):
        skips.append(_residual(blocks.conv(skips[-1], times * width, 2, 2)))
    x = _residual(skips.pop())
    for skip in reversed(skips):
        x = _residual(skip + blocks.enlarge(layers.Conv2D(skip.shape[-1], 1)(x), 2))
    x = layers.Conv2D(4, 1, kernel_initializer="zeros", dtype="float32")(x)
    x = layers.Permute((3, 1, 2), dtype="float32")(x)
    # Where no frame has detail the gate shuts, and all the frames count exactly alike.
    gate = ops.sigmoid(2 * x[:, 3:] + 1)
    scores = gate * ops.concatenate([4 * x[:, :1], LEAN * ops.tanh(x[:, 1:3])], 1)
    return keras.Model([fine, broad], scores, name="generator")


def _solo(width: int) -> keras.Model:
    """A small U-Net from `solo.of_frame` to scores of the same size."""
    planes = keras.Input((solo.PLANES, None, None), name="features")
    x = layers.Permute((2, 3, 1))(planes)
    x = blocks.conv(x, width, 4, 2)
    skips = [x + blocks.conv(x, width)]
    for _ in range(3):
        x = blocks.conv(skips[-1], 2 * width, 2, 2)
        skips.append(x + blocks.conv(x, 2 * width))
    x = skips.pop()
    x = x + blocks.conv(x, 2 * width)
    for skip in reversed(skips):
        x = skip + blocks.enlarge(layers.Conv2D(skip.shape[-1], 1)(x), 2)
        x = x + blocks.conv(x, skip.shape[-1])
    quarters = layers.Conv2D(4, 1, kernel_initializer="zeros", dtype="float32")(x)
    # The 2 x 2 mean cancels the chequer that unpacking four channels would leave.
    scores = layers.AveragePooling2D(2, 1, padding="same", dtype="float32")(
        ops.depth_to_space(4 * quarters, 2)
    )
    return keras.Model(planes, layers.Permute((3, 1, 2), dtype="float32")(scores), name="generator")


def generator(s: Settings) -> keras.Model:
    return (_in_context if s.context else _solo)(s.width)
