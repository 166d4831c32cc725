"""MsGAN's generators and discriminators (section 3.1 and Table 1).

Ma, Wang, Hu and Kan, "Multi-Focus Image Fusion Based on Multi-Scale Generative Adversarial
Network", Entropy 24, 2022.

Width 64 builds Table 1. docs/research/msgan.md lists every reading and departure. Images are RGB in
[-1, 1], and their sides are multiples of 32 at two levels.
"""

import keras
from keras import layers, ops

from common.training.task import Tensor
from msgan.paper.wavelet import Decompose, Reconstruct

STAGE_WIDTHS = (1, 2, 4, 8, 8)  # En_1 to En_5, in units of the width.
LEAK = 0.2
CORRECTION_GAIN = 0.1  # Corrections are small, so Adam's steps on them must be too.
DIFFERENCE_GAIN = 8.0


def conv_block(x: Tensor, width: int, stride: int = 1) -> Tensor:
    """Conv(.., 3, 1, 1) or Conv(.., 4, 2, 1), then BatchNorm2d and leaky ReLU."""
    x = layers.Conv2D(width, stride + 2, stride, padding="same", use_bias=False)(x)
    return layers.LeakyReLU(LEAK)(layers.BatchNormalization(momentum=0.98, epsilon=1e-5)(x))


def encoder(width: int, stages: int) -> keras.Model:
    """En_1 onward, which are also D_1 onward. Returns every stage's features."""
    x = band = keras.Input((None, None, 3))
    features = []
    for stage, factor in enumerate(STAGE_WIDTHS[:stages]):
        x = conv_block(conv_block(x, factor * width, 2 if stage else 1), factor * width)
        features.append(x)
    return keras.Model(band, features)


def concatenate(first: Tensor, second: Tensor) -> Tensor:
    """Concat(f1, f2), held as mean and difference.

    The convolution that follows can undo this change of basis, so the network is the same. It
    learns faster, because the difference is slight and is all that matters.
    """
    return ops.concatenate([(first + second) / 2, DIFFERENCE_GAIN * (first - second)], -1)


def generator(width: int, stages: int, output: str) -> keras.Model:
    """The U-Net of Figure 4: two sources' sub-bands in, the fused sub-band out."""
    a, b = keras.Input((None, None, 3)), keras.Input((None, None, 3))
    encode = encoder(width, stages)
    # Both sources pass as one batch, so that they are normalised alike.
    features = [concatenate(*ops.split(both, 2)) for both in encode(ops.concatenate([a, b]))]
    x = features.pop()  # FF
    for skips in reversed(features):  # De_1 to De_4
        channels = skips.shape[-1] // 2
        x = layers.LeakyReLU(LEAK)(layers.Conv2DTranspose(channels, 4, 2, padding="same")(x))
        x = ops.concatenate([x, skips], -1)
        x = conv_block(x, channels) + conv_block(x, channels)  # "*2": two parallel branches
    x = layers.Conv2D(3, 3, padding="same", kernel_initializer="zeros", dtype="float32")(x)  # De_5
    band = (a + b) / 2 + ops.tanh(CORRECTION_GAIN * x) if output == "correction" else ops.tanh(x)
    return keras.Model([a, b], band)


def discriminator(width: int, stages: int) -> keras.Model:
    """D_1 onward and a dense classifier. Returns the logit that a sub-band is all in focus."""
    band = keras.Input((None, None, 3))
    pooled = layers.GlobalAveragePooling2D()(encoder(width, stages)(band)[-1])
    return keras.Model(band, layers.Dense(1, dtype="float32")(pooled))


def depths(levels: int) -> list[int]:
    """Stages for each level's details, finest first, and last for the approximation."""
    return [max(len(STAGE_WIDTHS) - scale, 2) for scale in range(levels + 1)]


class Scales:
    """Figure 3: decompose both sources, fuse each scale with its own generator, reconstruct.

    `model` does all three; training also needs the steps apart.
    """

    def __init__(
        self, width: int = 64, wavelet: str = "haar", levels: int = 2, output: str = "band"
    ) -> None:
        self.levels = levels
        self.split, self.merge = Decompose(wavelet), Reconstruct(wavelet)
        self.generators = [generator(width, stages, output) for stages in depths(levels)]
        sources = [keras.Input((None, None, 3), name=name) for name in "ab"]
        self.model = keras.Model(sources, self.reconstruct(self.fuse(*sources)), name="generator")

    def decompose(self, image: Tensor) -> list[Tensor]:
        """Step 1. A level's three orientations lie along the batch axis.

        An orthonormal transform doubles the range at each level; halving keeps every band inside
        the range of tanh.
        """
        bands = []
        for _ in range(self.levels):
            image, *details = self.split(image / 2)
            bands.append(ops.concatenate(details))
        return [*bands, image]

    def fuse(self, a: Tensor, b: Tensor, training: bool = False) -> list[Tensor]:
        """Steps 1 and 2."""
        scales = zip(self.generators, self.decompose(a), self.decompose(b), strict=True)
        return [fuse([band_a, band_b], training=training) for fuse, band_a, band_b in scales]

    def reconstruct(self, bands: list[Tensor]) -> Tensor:
        """Step 3."""
        image = bands[-1]
        for details in reversed(bands[:-1]):
            image = 2 * self.merge([image, *ops.split(details, 3)])
        return image
