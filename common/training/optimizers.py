"""One optimizer for the generator and one for all the critics, each with its variables."""

from collections.abc import Sequence

import keras

from common.training.settings import Settings
from common.training.task import Loss, Phase, Task, Tensor


class Optimizer:
    def __init__(self, networks: Sequence[keras.Model], beta1: float) -> None:
        self.trained = [v for network in networks for v in network.trainable_variables]
        self.optimizer = keras.optimizers.Adam(beta_1=beta1, epsilon=1e-8)
        self.optimizer.build(self.trained)
        self.variables = [v for network in networks for v in network.variables]
        self.variables += self.optimizer.variables


class Optimizers:
    def __init__(self, task: Task, settings: Settings) -> None:
        self.generator = Optimizer([task.generator], settings.adam_beta1)
        self.critics = Optimizer(task.critics, settings.adam_beta1)
        self.critic_rate, self.critic_steps = settings.critic_rate, settings.critic_steps
        self.networks = [task.generator, *task.critics]
        self.variables = self.generator.variables + self.critics.variables

    def critic_losses(self, phase: Phase) -> list[Loss]:
        """The loss for each of the critics' updates in one step."""
        return [phase.critic_loss] * self.critic_steps if phase.critic_loss else []

    def set_rate(self, rate: Tensor) -> None:
        self.generator.optimizer.learning_rate = rate
        self.critics.optimizer.learning_rate = rate * self.critic_rate
