"""That the adversary reaches the generator, and that the log says by how much."""

import numpy as np
import pytest
import tensorflow as tf

from common.errors import FusionError
from common.models import run_folder
from common.training import game, loop
from common.training.task import Validation
from mjgan.settings import Settings

pytestmark = pytest.mark.slow

TINY = {"width": 2, "mfe": False, "batch_size": 2, "patch_size": 32, "precision": "float32"}


@pytest.fixture
def start(tmp_path, data):
    tf.config.run_functions_eagerly(True)  # Tracing takes far longer than a few steps.
    yield lambda **flags: loop.Run(
        Settings(data=(str(data),), run_dir=str(tmp_path), **TINY, **flags)
    )
    tf.config.run_functions_eagerly(False)


def first_gradient(run):
    """The generator's, which Adam keeps as its momentum when beta 1 is 0; and that step's log."""
    (terms,) = run.run_steps(run.task.phases[-1], range(1))
    momenta = [x for x in run.optimizers.generator.optimizer.variables if "momentum" in x.name]
    return np.concatenate([x.numpy().ravel() for x in momenta]), terms


@pytest.mark.parametrize(
    "reading",
    [{}, {"judged": "difference", "critic_batches": "together", "critic_statistics": "running"}],
)
def test_the_adversarial_term_moves_the_generator_as_the_log_says(start, reading):
    (without, none), (once, weak), (twice, strong) = (
        first_gradient(start(adam_beta1=0, adversarial_weight=weight, **reading))
        for weight in (0, 1, 2)
    )
    pull = np.linalg.norm(once - without)
    assert pull > 1e-3 * np.linalg.norm(without)  # Far above rounding.
    assert np.linalg.norm((twice - once) - (once - without)) < 0.01 * pull
    odds = [terms[game.SHARE] / (1 - terms[game.SHARE]) for terms in (none, weak, strong)]
    assert odds[0] == 0 < odds[1] and odds[2] == pytest.approx(2 * odds[1], rel=1e-3)


def test_the_share_compares_the_lengths_of_two_gradients():
    adversarial, others = [tf.ones(5), tf.ones(4)], [tf.zeros(5), tf.fill([4], 0.5)]
    total, pulls = game.joined([adversarial, others])
    assert [float(x[0]) for x in total] == [1, 1.5]
    assert game.with_share({name: float(x) for name, x in pulls.items()}) == {game.SHARE: 0.75}


@pytest.mark.parametrize(("keep", "step"), [("best", 2), ("last", 3)])
def test_a_run_keeps_the_weights_that_it_is_told_to(start, tmp_path, keep, step):
    run, merits = start(keep=keep), iter([0.1, 0.3, 0.2])
    picture = np.zeros((8, 8), np.uint8)
    object.__setattr__(run.task, "validate", lambda: Validation(next(merits), {"a": 0}, picture))
    bias = run.task.generator.trainable_variables[-1]
    for run.progress.step in (1, 2, 3):
        bias.assign([run.progress.step])
        run.save(validate=True)
    loop.load_weights(run.task.generator, tmp_path)
    assert bias.numpy() == [step] and run_folder.read_record(tmp_path)["best"]["step"] == step


def test_the_discriminators_can_learn_at_their_own_rate(start):
    optimizers = start(critic_rate=0.25).optimizers
    optimizers.set_rate(2.0)
    assert [
        float(x.optimizer.learning_rate) for x in (optimizers.generator, optimizers.critics)
    ] == [
        2,
        0.5,
    ]


def test_the_discriminators_can_step_twice_and_keep_a_last_layer_of_length_1(start):
    run = start(critic_steps=2, unit_norm=True)
    first_gradient(run)
    sides = run.optimizers.generator, run.optimizers.critics
    assert [int(x.optimizer.iterations) for x in sides] == [1, 2]
    lengths = [np.linalg.norm(x.layers[-1].kernel) for x in run.task.critics]
    assert lengths == pytest.approx([1, 1], abs=1e-5)


def test_a_momentum_that_never_forgets_is_refused():
    with pytest.raises(FusionError, match="adam_beta1"):
        Settings(adam_beta1=1)
