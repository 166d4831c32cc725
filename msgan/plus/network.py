"""The focus `plus` network: our own, not the paper's.

It scores one frame's focus at each place, without seeing any other frame. A stack is the softmax
of those scores across its frames, so their number and order do not matter.
"""

import keras
from keras import layers, ops

from common.training import blocks
from msgan.plus import features
from msgan.settings import Settings


def generator(s: Settings) -> keras.Model:
    """A small U-Net from `features.of_frame` to scores of the same size, both channels-first."""
    planes = keras.Input((features.FEATURES, None, None), name="features")
    x = layers.Permute((2, 3, 1))(planes)
    x = blocks.conv(x, s.width, 4, 2)
    skips = [x + blocks.conv(x, s.width)]
    for _ in range(3):
        x = blocks.conv(skips[-1], 2 * s.width, 2, 2)
        skips.append(x + blocks.conv(x, 2 * s.width))
    x = skips.pop()
    x = x + blocks.conv(x, 2 * s.width)
    for skip in reversed(skips):
        width = skip.shape[-1]
        x = skip + blocks.enlarge(layers.Conv2D(width, 1)(x), 2)
        x = x + blocks.conv(x, width)
    quarters = layers.Conv2D(4, 1, kernel_initializer="zeros", dtype="float32")(x)
    # The 2 x 2 mean cancels the chequer that unpacking four channels would leave.
    scores = layers.AveragePooling2D(2, 1, padding="same", dtype="float32")(
        ops.depth_to_space(4 * quarters, 2)
    )
    return keras.Model(planes, layers.Permute((3, 1, 2), dtype="float32")(scores), name="generator")
