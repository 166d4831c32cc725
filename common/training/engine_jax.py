"""The gradient step and the input pipeline on JAX, which need no TensorFlow."""

import contextlib
import functools
from collections.abc import Callable, Generator, Sequence
from typing import Any

import jax
import keras

from common import parallel
from common.errors import FusionError
from common.training import game
from common.training.optimizers import Optimizer, Optimizers
from common.training.settings import Settings
from common.training.task import Batch, Loss, Phase, Step, Task, Tensor

State = list[Tensor]  # The values of `Optimizers.variables`.


def _pure_step(
    phase: Phase, optimizers: Optimizers
) -> Callable[..., tuple[dict[str, Tensor], State]]:
    variables = optimizers.variables
    position = {id(variable): index for index, variable in enumerate(variables)}

    def call(state: State, function: Callable[..., Any], *arguments: Any) -> tuple[Any, State]:
        """Runs Keras code on the given values, and returns them with whatever it assigned."""
        with keras.StatelessScope(list(zip(variables, state, strict=True))) as scope:
            result = function(*arguments)
        return result, [scope.get_current_value(variable) for variable in variables]

    def trained(state: State, side: Optimizer) -> State:
        return [state[position[id(variable)]] for variable in side.trained]

    def holding(state: State, side: Optimizer, values: State) -> State:
        changes = {position[id(v)]: value for v, value in zip(side.trained, values, strict=True)}
        return [changes.get(index, value) for index, value in enumerate(state)]

    def of_critics(values: State, state: State, loss: Loss, batch: Batch, outputs: Any) -> Any:
        terms, state = call(holding(state, optimizers.critics, values), loss, batch, outputs)
        return sum(terms.values()), (terms, state)

    def part(index: int, state: State, loss: Loss, batch: Batch, outputs: Any) -> Any:
        terms, state = call(state, loss, batch, outputs)
        return game.sides(terms)[index], (terms, state)

    def descend(state: State, side: Optimizer, gradients: State) -> State:
        return call(state, side.optimizer.apply, gradients, side.trained)[1]

    @functools.partial(jax.jit, donate_argnums=0)
    def step(state: State, batch: Batch, rate: Tensor) -> tuple[dict[str, Tensor], State]:
        generator, critics, terms = optimizers.generator, optimizers.critics, {}
        state = call(state, optimizers.set_rate, rate)[1]
        with jax.default_matmul_precision("default"):  # The generator needs no more.
            outputs, pull_back, state = jax.vjp(
                lambda values: call(holding(state, generator, values), phase.forward, batch),
                trained(state, generator),
                has_aux=True,
            )
        for critic_loss in optimizers.critic_losses(phase):
            gradients, (terms, state) = jax.grad(of_critics, has_aux=True)(
                trained(state, critics), state, critic_loss, batch, outputs
            )
            state = descend(state, critics, gradients)
        if generator_loss := phase.generator_loss:
            slope_of = jax.grad(part, argnums=4, has_aux=True)
            given = state, generator_loss, batch, outputs
            first, (own, state) = slope_of(0, *given)
            # XLA drops what each side does not use, so no term is computed twice.
            rest = [slope_of(1, *given)[0]] if game.ADVERSARIAL in own else []
            slope, pulls = game.joined([first, *rest])
            state = descend(state, generator, pull_back(slope)[0])
            terms |= own | pulls
        return terms, state

    return step


class Engine:
    """Steps hand their state straight on, because assigning it takes as long as a GPU's step."""

    is_chief = True
    best_precision = "float32"

    def __init__(self, settings: Settings) -> None:
        if settings.distribute != "off":
            raise FusionError(f"--distribute={settings.distribute}: needs --backend=tensorflow")
        jax.config.update("jax_default_matmul_precision", "highest")  # See `blocks.separable`.
        self.accelerators = [x.device_kind for x in jax.devices()[:1] if x.platform != "cpu"]
        self.variables: list[keras.Variable] = []
        self.state: State = []

    def scope(self) -> contextlib.nullcontext[None]:
        return contextlib.nullcontext()

    def adapt(self, networks: Sequence[keras.Model]) -> None:
        """XLA takes every layer as it is."""

    def follow_chief(self, variables: Sequence[keras.Variable], step: int) -> int:
        return step

    def batches(self, task: Task, steps: range) -> Generator[Batch]:
        """Cuts batches while the steps before them run."""
        return parallel.ordered_map(task.batch, steps, 2)

    def stepper(self, phase: Phase, optimizers: Optimizers) -> Step:
        self.variables, pure_step = optimizers.variables, _pure_step(phase, optimizers)

        def step(batch: Batch, rate: float) -> dict[str, float]:
            state = self.state or [variable.value for variable in self.variables]
            terms, self.state = pure_step(state, batch, rate)
            return {name: float(value) for name, value in jax.device_get(terms).items()}

        return step

    def sync_variables(self) -> None:
        """Brings the variables up to date. Between a step and this, they must not be read."""
        for variable, value in zip(self.variables, self.state, strict=False):
            variable.assign(value)
        self.state = []
