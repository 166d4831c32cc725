"""One optimizer for the generator and one for all the critics, each with its variables."""

from collections.abc import Sequence

import keras

from common.training.task import Task, Tensor


class Optimizer:
    def __init__(self, networks: Sequence[keras.Model]) -> None:
        self.trained = [v for network in networks for v in network.trainable_variables]
        self.optimizer = keras.optimizers.Adam(epsilon=1e-8)
        self.optimizer.build(self.trained)
        self.variables = [v for network in networks for v in network.variables]
        self.variables += self.optimizer.variables


class Optimizers:
    def __init__(self, task: Task) -> None:
        self.generator, self.critics = Optimizer([task.generator]), Optimizer(task.critics)
        self.networks = [task.generator, *task.critics]
        self.variables = self.generator.variables + self.critics.variables

    def set_rate(self, rate: Tensor) -> None:
        self.generator.optimizer.learning_rate = rate
        self.critics.optimizer.learning_rate = rate
