"""The infrared `plus` network: our own, not the paper's. It says how to mix `pyramid`'s bands."""

import keras
import numpy as np
from keras import layers

from common.training import blocks
from mjgan.plus import pyramid
from mjgan.settings import Settings

# Each map's least value, span and first bias. Untrained, the stronger band wins and the bases are
# added. The finest band's gain stops at 1, so its noise never comes out larger than it went in.
_START, _SLOPE = (-5, 8, 0), (0, 6, 0)
RANGES = (
    *(_START, _SLOPE, (0, 1, 3)),
    *(_START, _SLOPE, (0, 1.5, 0.7)),
    *(_START, _SLOPE, (0, 2, 0)),
    *(_START, _SLOPE, (0, 2, 0)),
    *((0, 2, 0), (0, 2, 0), (0, 1, 0)),
)


def generator(s: Settings) -> keras.Model:
    """Features to maps, both channels-first at a quarter of the image's size."""
    features = keras.Input((pyramid.FEATURES, None, None), name="features")
    context = keras.Input((4,), name="context")
    near = blocks.conv(layers.Permute((2, 3, 1))(features), s.width, 1)
    near = near + blocks.conv(near, s.width)
    far = blocks.conv(blocks.conv(near, 2 * s.width, 2, 2), 2 * s.width, 2, 2)
    whole = layers.Dense(2 * s.width)(layers.Dense(2 * s.width, "relu")(4 * context - 1))
    far = blocks.conv(far + layers.Reshape((1, 1, -1))(whole), 2 * s.width)
    x = near + blocks.enlarge(layers.Conv2D(s.width, 1)(far), 4)
    x = blocks.conv(x + blocks.conv(x, s.width), s.width, 1)
    least, span, bias = np.array(RANGES, np.float32).T
    start = {"kernel_initializer": "zeros", "bias_initializer": keras.initializers.Constant(bias)}
    maps = layers.Conv2D(pyramid.MAPS, 1, activation="sigmoid", dtype="float32", **start)(x)
    maps = maps * span + least
    return keras.Model(
        [features, context], layers.Permute((3, 1, 2), dtype="float32")(maps), name="generator"
    )
