"""MJ-GAN's generator and discriminators (section 3.2).

Yang, Wang, Zhu, Li and Hou, "MJ-GAN: Generative Adversarial Network with Multi-Grained Feature
Extraction and Joint Attention Fusion for Infrared and Visible Image Fusion", Sensors 23, 2023.

The paper gives no widths, only 302.4 K parameters; width 16 makes 300,737. Images are grey,
in [-1, 1]. docs/research/mjgan.md lists every reading.
"""

import keras
from keras import layers, ops

from common.training.task import Tensor


class Norm(layers.BatchNormalization):
    """Batch norm with FusionGAN's constants, which may normalise each image by itself in use."""

    def __init__(self, per_image: bool = False) -> None:
        super().__init__(momentum=0.9, epsilon=1e-5)
        self.per_image = per_image

    def call(self, x: Tensor, training: bool = False) -> Tensor:
        if training or not self.per_image:
            return super().call(x, training=training)
        centred = ops.cast(x, "float32") - ops.mean(ops.cast(x, "float32"), (1, 2), keepdims=True)
        variance = ops.mean(ops.square(centred), (1, 2), keepdims=True)
        scale = self.gamma * ops.rsqrt(variance + self.epsilon)
        return ops.cast(centred * scale + self.beta, x.dtype)


def conv(x: Tensor, width: int, size: int, activation: str | None = None) -> Tensor:
    return layers.Conv2D(width, size, padding="same", activation=activation)(x)


def conv_block(x: Tensor, width: int, norm: Norm | None) -> Tensor:
    x = conv(x, width, 3)
    return layers.ReLU()(norm(x) if norm else x)


def self_attention(x: Tensor) -> Tensor:
    """SAM, Figure 5."""
    width = x.shape[-1]
    value = conv(x, width, 1, "relu")  # Eq. 6
    local = conv(x, width, 3, "relu")  # Eq. 7
    dynamic = conv(conv(ops.concatenate([x, local], -1), width, 1), width, 1)  # Eq. 8
    return local + value * dynamic  # Eqs. 9-10


def multi_scale(x: Tensor) -> Tensor:
    """MFE, Figure 4. Two and three 3 x 3 kernels stand for 5 x 5 and 7 x 7, as the text says."""
    width = x.shape[-1]
    branches = []
    for depth in (1, 2, 3):
        branch = x
        for _ in range(depth):
            branch = conv(branch, width, 3, "relu")  # Eqs. 3-5
        branches.append(self_attention(branch))
    return conv(ops.concatenate(branches, -1), width, 1)  # Eq. 11


def encoder(x: Tensor, width: int, mfe: bool, per_image: bool) -> Tensor:
    """Four densely connected multi-scale blocks, Figure 3."""
    outputs = []
    for block in range(4):
        x = conv_block(x, width, Norm(per_image) if block else None)
        outputs.append(multi_scale(x) if mfe else x)
        x = ops.concatenate(outputs, -1)
    return x


def joint_attention(intensity: Tensor, gradient: Tensor) -> Tensor:
    """JAF, Figure 6."""
    summed = intensity + gradient
    width = summed.shape[-1]
    pooled = ops.mean(summed, (1, 2), keepdims=True)
    channel = conv(conv(pooled, width, 1), width, 1, "sigmoid")  # Eq. 12; 1 x 1 is dense here
    spatial = conv(summed, width, 1, "sigmoid")  # Eq. 13
    return (channel + spatial) * summed  # Eq. 14


def generator(
    width: int = 16, mfe: bool = True, jaf: bool = True, per_image: bool = False
) -> keras.Model:
    """Two encoders and a decoder, Figure 3. `mfe` and `jaf` switch Table 6's ablations."""
    ir = keras.Input((None, None, 1), name="ir")
    visible = keras.Input((None, None, 1), name="visible")
    intensity = encoder(ops.concatenate([ir, ir, visible], -1), width, mfe, per_image)
    gradient = encoder(ops.concatenate([visible, visible, ir], -1), width, mfe, per_image)
    x = joint_attention(intensity, gradient) if jaf else ops.concatenate([intensity, gradient], -1)
    for factor in (4, 2, 1):
        x = conv_block(x, factor * width, Norm(per_image))
    fused = layers.Conv2D(1, 3, padding="same", activation="tanh", dtype="float32")(x)
    return keras.Model([ir, visible], fused, name="generator")


def discriminator(patch_size: int, width: int = 32, unit_norm: bool = False) -> keras.Model:
    """Four unpadded stride-2 blocks and a linear score, Figure 7."""
    x = image = keras.Input((patch_size, patch_size, 1))
    for block in range(4):
        x = layers.Conv2D(width * 2**block, 3, strides=2)(x)
        x = layers.ReLU()(Norm()(x) if block else x)
    # Batch norm undoes the predecessors' spectral norm everywhere but here, where it is a length.
    constraint = keras.constraints.UnitNorm() if unit_norm else None
    score = layers.Dense(1, kernel_constraint=constraint, dtype="float32")
    return keras.Model(image, score(layers.Flatten()(x)))
