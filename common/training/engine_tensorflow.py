"""The gradient step and the input pipeline on TensorFlow, on one device or on many."""

import math
import os
import re
from collections.abc import Generator, Sequence
from typing import Any

import keras
import numpy as np
import tensorflow as tf

from common.errors import FusionError
from common.training import blocks, game, onednn
from common.training.optimizers import Optimizers
from common.training.settings import Settings
from common.training.task import Batch, Phase, Step, Task, Tensor


def _strategy(name: str) -> tf.distribute.Strategy:
    if name == "mirrored":
        devices = tf.config.list_logical_devices("GPU") or tf.config.list_logical_devices("CPU")
        return tf.distribute.MirroredStrategy(devices)
    if name == "workers":
        if not os.environ.get("TF_CONFIG"):
            raise FusionError("--distribute=workers: needs the cluster in TF_CONFIG")
        try:
            return tf.distribute.MultiWorkerMirroredStrategy()
        except (ValueError, KeyError, AttributeError) as error:
            raise FusionError(f"TF_CONFIG: does not describe a cluster: {error}") from error
    return tf.distribute.get_strategy()


def _keep_on_compiled_kernels(layer: keras.layers.Conv2D | keras.layers.Conv2DTranspose) -> None:
    """Pads with zeros, and crops again, the inputs that oneDNN would give its reference kernel.

    Those are a float32 batch of one, whose weights TensorFlow leaves in a layout that the compiled
    kernels refuse, and, for the weights' gradient, an image smaller than the kernel.
    """
    convolve = layer.call
    enlarges = isinstance(layer, keras.layers.Conv2DTranspose)

    def lacking(side: int, kernel: int, stride: int) -> int:
        strides = math.ceil(max(kernel - (side * stride if enlarges else side), 0) / stride)
        return strides if enlarges else strides * stride  # Whole strides move no window.

    def call(inputs: Tensor) -> Tensor:
        count, *sides, _ = inputs.shape
        _, height, width, _ = layer.compute_output_shape(tuple(inputs.shape))
        below, beside = map(lacking, sides, layer.kernel_size, layer.strides, strict=True)
        x = inputs
        if below or beside:
            x = tf.pad(x, [(0, 0), (0, below), (0, beside), (0, 0)])
        if count == 1 and layer.compute_dtype == "float32":
            # Not `tf.pad`, which TensorFlow merges into the convolution, less the added example.
            x = tf.concat([x, tf.zeros_like(x)], 0)
        return convolve(x) if x is inputs else convolve(x)[:count, :height, :width]

    layer.call = call


class Engine:
    def __init__(self, settings: Settings) -> None:
        tf.config.experimental.enable_tensor_float_32_execution(False)  # See `blocks.separable`.
        self.strategy = _strategy(settings.distribute)
        self.replicas = self.strategy.num_replicas_in_sync
        self.is_chief = settings.distribute != "workers" or self.strategy.extended.should_checkpoint
        self.scope = self.strategy.scope
        used = 1 if settings.distribute == "off" else None
        visible = tf.config.get_visible_devices("GPU")[:used]
        gpus = [tf.config.experimental.get_device_details(gpu) for gpu in visible]
        self.accelerators = [gpu.get("device_name", "GPU") for gpu in gpus]
        # Only one process on a CPU has been measured, and only oneDNN is quick in bfloat16.
        gain = settings.speed_up() if settings.distribute == "off" and not gpus else ""
        self.xla = settings.xla == "on" or (settings.xla == "auto" and gain == "xla")
        halved = gain == "mixed_bfloat16" and not self.xla and onednn.is_quick_in_bfloat16()
        self.best_precision = "mixed_bfloat16" if halved else "float32"
        self.has_workers = settings.distribute == "workers"
        if settings.precision == "mixed_bfloat16" and not gpus and onednn.is_barred_from_bfloat16():
            raise FusionError(
                f"--precision=mixed_bfloat16: oneDNN is held to {onednn.limit()}, which has no "
                f"bfloat16; take float32, or set {onednn.SWITCH}=0"
            )
        if self.xla and settings.distribute != "off":
            raise FusionError("--xla=on: cannot compile a step that spans devices")
        if settings.batch_size % self.replicas:
            raise FusionError(
                f"--batch_size={settings.batch_size}: must be a multiple of the "
                f"{self.replicas} devices"
            )

    def adapt(self, networks: Sequence[keras.Model]) -> None:
        """Fits the layers to the devices, for steps and for validation alike."""
        convolutions = keras.layers.Conv2D, keras.layers.Conv2DTranspose
        for layer in set(blocks.every_layer(networks)):
            if isinstance(layer, keras.layers.BatchNormalization):
                layer.synchronized = self.replicas > 1  # Its statistics are the whole batch's.
            elif isinstance(layer, convolutions) and onednn.is_on() and not self.accelerators:
                _keep_on_compiled_kernels(layer)

    def follow_chief(self, variables: Sequence[keras.Variable], step: int) -> int:
        """Gives every worker the chief's variables and step, so that only it needs the folder."""
        if not self.has_workers:
            return step
        own = np.concatenate([[step], *(variable.numpy().ravel() for variable in variables)])
        parts = self.strategy.experimental_distribute_values_from_function(
            lambda replica: tf.constant(own * (replica.replica_id_in_sync_group == 0), tf.float64)
        )
        ends = np.cumsum([1, *(np.prod(variable.shape, dtype=int) for variable in variables)])
        first, *values = np.split(self.strategy.reduce("SUM", parts, None).numpy(), ends[:-1])
        for variable, value in zip(variables, values, strict=True):
            variable.assign(value.reshape(variable.shape).astype(variable.dtype))
        return int(first[0])

    def batches(self, task: Task, steps: range) -> Generator[Batch]:
        """Cuts batches ahead of the steps that use them, and gives each device its share."""
        names = list(task.batch(steps.start))

        def arrays(step: np.ndarray) -> list[np.ndarray]:
            return list(task.batch(int(step)).values())

        def tensors(step: Tensor) -> Batch:
            values = tf.numpy_function(arrays, [step], [tf.float32] * len(names))
            return dict(zip(names, values, strict=True))

        def shares(batch: Batch) -> Batch:
            def share(replica: Any) -> Batch:
                index = replica.replica_id_in_sync_group
                return {name: value[index :: self.replicas] for name, value in batch.items()}

            return self.strategy.experimental_distribute_values_from_function(share)

        dataset = tf.data.Dataset.range(steps.start, steps.stop)
        # On a CPU, more threads would only take the cores and the GIL from the step.
        threads = tf.data.AUTOTUNE if self.accelerators else None
        # Several at a go: whenever the cutting thread wakes, it holds up the step that woke it.
        whole = iter(dataset.map(tensors, threads).batch(8).prefetch(1).unbatch().prefetch(1))
        yield from map(shares, whole) if self.replicas > 1 else whole

    def stepper(self, phase: Phase, optimizers: Optimizers) -> Step:
        generator, critics = optimizers.generator, optimizers.critics

        def gradients(tape: tf.GradientTape, loss: Tensor, sources: Any) -> Any:
            # The optimizer adds the devices' gradients up, so each is divided by their number.
            return tape.gradient(loss, sources, tf.constant(1 / self.replicas), "zero")

        def on_one_device(batch: Batch) -> dict[str, Tensor]:
            with tf.GradientTape() as tape:
                outputs = phase.forward(batch)
            terms = {}
            for critic_loss in optimizers.critic_losses(phase):
                with tf.GradientTape() as critic_tape:
                    terms = critic_loss(batch, outputs)
                    total = sum(terms.values())
                found = gradients(critic_tape, total, critics.trained)
                critics.optimizer.apply(found, critics.trained)
            if phase.generator_loss:
                with tf.GradientTape(persistent=True, watch_accessed_variables=False) as loss_tape:
                    loss_tape.watch(outputs)
                    own = phase.generator_loss(batch, outputs)
                    sides = game.sides(own)
                slope, pulls = game.joined([gradients(loss_tape, x, outputs) for x in sides])
                found = tape.gradient(outputs, generator.trained, slope, "zero")
                generator.optimizer.apply(found, generator.trained)
                terms |= own | pulls
            return terms

        @tf.function(autograph=False, jit_compile=self.xla)
        def on_all(batch: Batch, rate: Tensor) -> dict[str, Tensor]:
            optimizers.set_rate(rate)
            terms = self.strategy.run(on_one_device, (batch,))
            return {name: self.strategy.reduce("MEAN", x, None) for name, x in terms.items()}

        def step(batch: Batch, rate: float) -> dict[str, float]:
            try:
                return {name: float(x) for name, x in on_all(batch, tf.constant(rate)).items()}
            except tf.errors.ResourceExhaustedError as error:
                raise FusionError("the device is out of memory; lower --batch_size") from error
            except (tf.errors.UnavailableError, tf.errors.AbortedError) as error:
                raise FusionError(self._explain(error)) from error

        return step

    def _explain(self, error: tf.errors.OpError) -> str:
        """A kernel that oneDNN cannot make aborts a step, just as a lost worker does."""
        refusal = re.search(
            r"Operation received an exception:.*?message: ([^,.\n]+)", error.message
        )
        if refusal:
            return (
                f"oneDNN cannot take this step in {keras.config.dtype_policy().name} on this "
                f"processor ({refusal[1]}); set {onednn.SWITCH}=0 to train without it"
            )
        if self.has_workers:
            return "a worker was lost; start them all again to resume"
        # The cause comes after a traceback, and before the names of the nodes.
        cause = error.message.partition("[[")[0].strip().rpartition("\n")[2]
        return f"TensorFlow gave up the step: {cause}"

    def sync_variables(self) -> None:
        """Steps change the variables in place, so they are always current."""
