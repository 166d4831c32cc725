"""How the infrared `plus` network trains: through the same blending that fusing uses."""

import math
from collections import Counter

import numpy as np
from keras import ops

from common import pixels
from common.buffers import Buffers
from common.errors import FusionError
from common.training import blocks
from common.training.task import Batch, Phase, Task, Tensor
from mjgan import training_data
from mjgan.plus import augment, inference, losses, pyramid
from mjgan.plus.network import generator
from mjgan.settings import Settings


class TensorOps:
    def resize(self, plane: Tensor, like: Tensor, name: str) -> Tensor:
        return plane if plane.shape == like.shape else blocks.resize(plane, like)

    def add_product(self, total: Tensor, weight: Tensor, band: Tensor) -> Tensor:
        return total + weight * band

    def clip(self, share: Tensor) -> Tensor:
        return ops.clip(share, 0, 1)


def task(s: Settings) -> Task:
    if s.patch_size % pyramid.MULTIPLE or s.patch_size < 64:
        raise FusionError(f"--patch_size={s.patch_size}: must be a multiple of 16, from 64 up")
    pairs, scenes, validation, record = training_data.load(s, s.transform)
    # Many frames of one scene are worth less than as many scenes.
    counts = Counter(scenes)
    odds = np.array([counts[scene] ** -0.5 for scene in scenes])
    network = generator(s)

    def example(rng: np.random.Generator) -> dict[str, np.ndarray]:
        pair = pairs[rng.choice(len(pairs), p=odds / odds.sum())]
        ir, visible, *seen = augment.augmented(pair, s.patch_size, rng)
        context = pyramid.context(seen[0], seen[1])
        analysis = pyramid.analyse(seen[0], seen[1], context, Buffers())
        inputs = {"ir": ir, "visible": visible, "context": context, "features": analysis.features}
        return inputs | {f"band {index}": band for index, band in enumerate(analysis.bands)}

    def batch(step: int) -> dict[str, np.ndarray]:
        rng = np.random.default_rng([s.seed, step])
        examples = [example(rng) for _ in range(s.batch_size)]
        return {name: np.stack([x[name] for x in examples]) for name in examples[0]}

    def forward(batch: Batch) -> Tensor:
        maps = ops.unstack(network([batch["features"], batch["context"]]), axis=1)
        planes = [batch[f"band {index}"] for index in range(3 * pyramid.LEVELS + 2)]
        return pyramid.blend(planes, maps, TensorOps())

    def loss(batch: Batch, fused: Tensor) -> dict[str, Tensor]:
        return losses.terms(fused, batch["ir"], batch["visible"])

    def fuse(ir: np.ndarray, visible: np.ndarray) -> np.ndarray:
        ir, visible = (pixels.to_depth(image, np.float32) for image in (ir, visible))
        context = pyramid.context(ir, visible)
        fused = inference.fuse(
            lambda *inputs: np.array(network(list(inputs))), ir, visible, context
        )
        return pixels.rescale(fused, 255, np.uint8)

    steps_per_epoch = math.ceil(len(pairs) / s.batch_size)
    return Task(
        generator=network,
        phases=[Phase("training", s.total_steps(steps_per_epoch), forward, loss)],
        batch=batch,
        validate=lambda: training_data.validate(validation, 320, fuse),
        steps_per_epoch=steps_per_epoch,
        data=record,
    )
