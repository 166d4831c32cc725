"""The infrared `plus` model: our own, not the paper's. It mixes the bands of `mjgan.bands`."""

from collections import Counter

import keras
import numpy as np
from keras import layers, ops

from common import pixels
from common.errors import FusionError
from common.scratch import Scratch
from common.training import blocks
from common.training.task import Batch, Phase, Task, Tensor
from mjgan import augment, bands, data, plus_losses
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
    features = keras.Input((bands.FEATURES, None, None), name="features")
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
    maps = layers.Conv2D(bands.MAPS, 1, activation="sigmoid", dtype="float32", **start)(x)
    maps = maps * span + least
    return keras.Model(
        [features, context], layers.Permute((3, 1, 2), dtype="float32")(maps), name="generator"
    )


class OnTensors:
    def resize(self, plane: Tensor, like: Tensor, name: str) -> Tensor:
        return plane if plane.shape == like.shape else blocks.resize(plane, like)

    def add_product(self, total: Tensor, weight: Tensor, band: Tensor) -> Tensor:
        return total + weight * band

    def clip(self, share: Tensor) -> Tensor:
        return ops.clip(share, 0, 1)


def task(s: Settings) -> Task:
    if s.patch_size % bands.MULTIPLE or s.patch_size < 64:
        raise FusionError(f"--patch_size={s.patch_size}: must be a multiple of 16, from 64 up")
    pairs, scenes, validation, record = data.load(s, s.transform)
    # Many frames of one scene are worth less than as many scenes.
    counts = Counter(scenes)
    odds = np.array([counts[scene] ** -0.5 for scene in scenes])
    network = generator(s)

    def example(rng: np.random.Generator) -> dict[str, np.ndarray]:
        pair = pairs[rng.choice(len(pairs), p=odds / odds.sum())]
        ir, visible, *seen = augment.augmented(pair, s.patch_size, rng)
        context = bands.context(seen[0], seen[1])
        analysis = bands.analyse(seen[0], seen[1], context, Scratch())
        inputs = {"ir": ir, "visible": visible, "context": context, "features": analysis.features}
        return inputs | {f"band {index}": band for index, band in enumerate(analysis.bands)}

    def batch(step: int) -> dict[str, np.ndarray]:
        rng = np.random.default_rng([s.seed, step])
        examples = [example(rng) for _ in range(s.batch_size)]
        return {name: np.stack([x[name] for x in examples]) for name in examples[0]}

    def forward(batch: Batch) -> Tensor:
        maps = ops.unstack(network([batch["features"], batch["context"]]), axis=1)
        planes = [batch[f"band {index}"] for index in range(3 * bands.LEVELS + 2)]
        return bands.blend(planes, maps, OnTensors())

    def loss(batch: Batch, fused: Tensor) -> dict[str, Tensor]:
        return plus_losses.terms(fused, batch["ir"], batch["visible"])

    def fuse(ir: np.ndarray, visible: np.ndarray) -> np.ndarray:
        ir, visible = (pixels.to_depth(image, np.float32) for image in (ir, visible))
        context, new = bands.context(ir, visible), Scratch()
        analysis = bands.analyse(ir, visible, context, new)
        maps = np.array(network([analysis.features[None], context[None]]))[0]
        fused = bands.blend(analysis.bands, list(maps), bands.OnArrays(new))
        return pixels.rescale(fused, 255, np.uint8)

    steps_per_epoch = -(-len(pairs) // s.batch_size)
    return Task(
        generator=network,
        phases=[Phase("training", s.total_steps(steps_per_epoch), forward, loss)],
        batch=batch,
        validate=lambda: data.validate(validation, 320, fuse),
        steps_per_epoch=steps_per_epoch,
        data=record,
    )
