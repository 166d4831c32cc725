"""CSF: Xu, Zhang and Ma, IEEE Transactions on Computational Imaging 7, 2021.

A classifier tells an autoencoder's features of infrared from those of visible light. Each feature
is weighted, at each pixel, by how much it sways that classifier.
"""

import keras
from keras import layers, ops

from common.training.operators import ssim
from common.training.task import Batch, Task, Tensor
from experiments.baselines.layers import Terms, conv, image, squared
from experiments.baselines.settings import Settings
from experiments.baselines.tasks import infrared_task

LEAK, TEMPERATURE = 0.2, 1.5e-4
# The paper sums ten steps from one source to the other, but in the authors' code only the first
# has a gradient. This is how far along it lies, and its weight in the sum.
FIRST_STEP, FIRST_WEIGHT = 0.1, 0.25 / 10


class Classifier(layers.Layer):
    """Calling it gives the gradient of the wanted logit, by hand because ONNX has no autodiff."""

    def build(self, shape: tuple[int | None, ...]) -> None:
        self.stages = []
        for before, width in zip((shape[-1], 32, 64, 32), (32, 64, 32, 2), strict=True):
            stage = [
                layers.Conv2D(width, 5, padding="same"),
                layers.BatchNormalization(momentum=0.9),
            ]
            self.stages.append(keras.Sequential([image(before or 0), *stage]))
        self.layers = self.stages

    def activations(self, x: Tensor, training: bool) -> list[Tensor]:
        """The input, then each stage's output before and after its pooling."""
        found = [x]
        for stage in self.stages:
            found.append(ops.leaky_relu(stage(found[-1], training=training), LEAK))
            found.append(ops.max_pool(found[-1], 2, 2))
        return found

    def logits(self, x: Tensor, training: bool = False) -> Tensor:
        return ops.mean(self.activations(x, training)[-1], (1, 2))

    def call(self, x: Tensor, wanted: int) -> Tensor:
        found = self.activations(x, training=False)
        ones = ops.ones_like(found[-1])
        slope = ones / ops.sum(ones, (1, 2), keepdims=True) * ops.one_hot(wanted, 2)
        for stage, active, pooled in list(zip(self.stages, found[1::2], found[2::2], strict=True))[
            ::-1
        ]:
            convolution, norm = stage.layers
            slope, pooled = (ops.repeat(ops.repeat(y, 2, 1), 2, 2) for y in (slope, pooled))
            slope *= ops.where(active < pooled, 0.0, ops.where(active > 0, 1.0, LEAK))
            scaled = convolution.kernel * (
                norm.gamma * ops.rsqrt(norm.moving_variance + norm.epsilon)
            )
            slope = ops.conv(slope, ops.transpose(scaled[::-1, ::-1], (0, 1, 3, 2)), padding="same")
        return slope

    def compute_output_shape(self, shape: tuple[int | None, ...]) -> tuple[int | None, ...]:
        return shape


def _chain(channels: int, widths: tuple[int, ...], name: str) -> keras.Model:
    x = first = image(channels)
    for width in widths:
        x = conv(x, width, 5)
        x = ops.tanh(x) if width == 1 else ops.leaky_relu(x, LEAK)
    return keras.Model(first, x, name=name)


def generator(s: Settings) -> keras.Model:
    encode, decode = _chain(1, (16, 24, 24, 24), "encoder"), _chain(24, (16, 16, 16, 1), "decoder")
    classifier = Classifier(name="classifier")

    def centred(x: Tensor) -> Tensor:
        return x - ops.mean(x, (1, 2, 3), keepdims=True)

    def saliency(start: Tensor, end: Tensor, label: int) -> Tensor:
        slope = classifier(encode(start + FIRST_STEP * (end - start)), wanted=label)
        return centred(FIRST_WEIGHT * ops.abs(slope))

    ir, visible = image(1, "ir"), image(1, "visible")
    shifted = ir + centred(visible - ir)  # The visible image, as bright as the infrared one.
    share = ops.sigmoid((saliency(shifted, ir, 0) - saliency(ir, shifted, 1)) / TEMPERATURE)
    return keras.Model([ir, visible], decode(share * encode(ir) + (1 - share) * encode(visible)))


def task(s: Settings) -> Task:
    network = generator(s)
    encode, decode, classifier = map(network.get_layer, ("encoder", "decoder", "classifier"))

    def forward(batch: Batch, training: bool = True) -> tuple[Tensor, Tensor]:
        features = encode(ops.concatenate([batch["ir"], batch["visible"]]))
        return decode(features), classifier.logits(ops.stop_gradient(features), training)

    def loss(batch: Batch, outputs: tuple[Tensor, Tensor]) -> Terms:
        both, (rebuilt, logits) = ops.concatenate([batch["ir"], batch["visible"]]), outputs
        of_ir, of_visible = ops.split(ops.log_softmax(logits), 2)
        return {
            "pixels": 25 * squared(rebuilt - both),
            "SSIM": 1 - ssim(rebuilt, both),
            # Slight, so that it does not decide which weights are kept. Adam is blind to scale.
            "class": -1e-4 * ops.mean(of_ir[:, 0] + of_visible[:, 1]),
        }

    return infrared_task(s, network, forward, loss)
