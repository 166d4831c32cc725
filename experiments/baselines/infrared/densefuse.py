"""DenseFuse: Li and Wu, IEEE Transactions on Image Processing 28(5), 2019.

An autoencoder learns to rebuild grey photographs. Two images are fused by adding their features.
"""

import math

import keras
import numpy as np
from keras import ops

from common import metrics, pixels
from common.data import datasets
from common.training import patches
from common.training.operators import ssim
from common.training.task import Batch, Phase, Task, Tensor, Validation
from experiments.baselines.layers import Terms, conv, dense_block, image, squared
from experiments.baselines.settings import Settings

SSIM_WEIGHT = 1000  # Against squared error in 8-bit levels.


def generator(s: Settings) -> keras.Model:
    grey = image()
    features = dense_block(conv((grey + 1) / 2, 16, 3, "relu"), "relu")
    encoder = keras.Model(grey, features, name="encoder")
    x = code = image(64)
    for width in (64, 32, 16):
        x = conv(x, width, 3, "relu")
    decoder = keras.Model(code, 2 * conv(x, 1) - 1, name="decoder")
    ir, visible = image(1, "ir"), image(1, "visible")
    return keras.Model([ir, visible], decoder(encoder(ir) + encoder(visible)))


def task(s: Settings) -> Task:
    splits = datasets.train_and_validation(s.data, ["image"], s.validation_scenes)
    train, held = (
        [metrics.grey(x.read("image")[0]) for x in split] for split in (splits[0], splits[1][:16])
    )
    network = generator(s)

    def as_batch(crops: list[np.ndarray]) -> Batch:
        return {"image": pixels.signed(np.stack(crops))[..., None]}

    def batch(step: int) -> Batch:
        rng = np.random.default_rng([s.seed, step])
        chosen = patches.draw(s.seed, step, s.batch_size, len(train))
        return as_batch([patches.window(train[index], s.patch_size, rng) for index in chosen])

    def forward(batch: Batch) -> Tensor:
        return network.get_layer("decoder")(network.get_layer("encoder")(batch["image"]))

    def loss(batch: Batch, rebuilt: Tensor) -> Terms:
        return {
            "pixels": squared(127.5 * (rebuilt - batch["image"])),
            "SSIM": SSIM_WEIGHT * (1 - ssim(rebuilt, batch["image"])),
        }

    def validate() -> Validation:
        crops = as_batch([patches.window(grey, 256) for grey in held])
        rebuilt = forward(crops)
        total = float(sum(loss(crops, rebuilt).values()))
        shown = pixels.unsigned(np.asarray(ops.concatenate([crops["image"], rebuilt], 1)))
        return Validation(-total, {"loss": total}, np.hstack(list(shown[:6, ..., 0])))

    steps_per_epoch = math.ceil(len(train) / s.batch_size)
    return Task(
        generator=network,
        phases=[Phase("training", s.total_steps(steps_per_epoch), forward, loss)],
        batch=batch,
        validate=validate,
        steps_per_epoch=steps_per_epoch,
        data={"sets": s.data, "training_photographs": len(train)},
    )
