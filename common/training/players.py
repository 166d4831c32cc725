"""The two sides of a game, each with its variables and its optimizer."""

from collections.abc import Sequence

import keras

from common.training.task import Task, Tensor


class Player:
    def __init__(self, networks: Sequence[keras.Model]) -> None:
        self.trained = [v for network in networks for v in network.trainable_variables]
        self.optimizer = keras.optimizers.Adam(epsilon=1e-8)
        self.optimizer.build(self.trained)
        self.variables = [v for network in networks for v in network.variables]
        self.variables += self.optimizer.variables


class Players:
    def __init__(self, task: Task) -> None:
        self.generator, self.critics = Player([task.generator]), Player(task.critics)
        self.networks = [task.generator, *task.critics]
        self.variables = self.generator.variables + self.critics.variables

    def set_rate(self, rate: Tensor) -> None:
        self.generator.optimizer.learning_rate = rate
        self.critics.optimizer.learning_rate = rate
