"""The paper's blocks and losses, against NumPy and SciPy."""

import keras
import numpy as np
import pytest
from scipy import ndimage, signal, special

from common import metrics, pixels
from mjgan.paper import losses, networks
from mjgan.settings import Settings

pytestmark = pytest.mark.slow

RNG = np.random.default_rng(0)


def built(block, inputs):
    """The block's output, and its convolutions in the order of their making, as NumPy functions."""
    sources = [keras.Input(x.shape) for x in inputs]
    model = keras.Model(sources, block(*sources))
    model.set_weights([RNG.normal(0, 0.4, x.shape) for x in model.get_weights()])
    convolutions = [x for x in model.layers if isinstance(x, keras.layers.Conv2D)]
    convolutions.sort(key=lambda layer: int(f"0{layer.name[7:]}"))

    def as_numpy(kernel, bias):
        def convolve(x):
            padded = np.pad(x, [(len(kernel) // 2,) * 2] * 2 + [(0, 0)])
            planes = [signal.correlate(padded, k, "valid") for k in np.moveaxis(kernel, -1, 0)]
            return np.dstack(planes) + bias

        return convolve

    batches = [x[None].astype("float32") for x in inputs]
    output = model(batches if len(batches) > 1 else batches[0])
    return np.asarray(output)[0], iter([as_numpy(*x.get_weights()) for x in convolutions])


def relu(x):
    return np.maximum(x, 0)


def attend(x, convolutions):
    value, local = relu(next(convolutions)(x)), relu(next(convolutions)(x))
    first, second = next(convolutions), next(convolutions)
    return local + value * second(first(np.dstack([x, local])))


def test_mfe_with_sam_follows_equations_3_to_11():
    x = RNG.normal(size=(7, 9, 2))
    output, convolutions = built(networks.multi_scale, [x])
    branches = []
    for depth in (1, 2, 3):
        branch = x
        for _ in range(depth):
            branch = relu(next(convolutions)(branch))
        branches.append(attend(branch, convolutions))
    np.testing.assert_allclose(output, next(convolutions)(np.dstack(branches)), atol=1e-4)


def test_jaf_follows_equations_12_to_14():
    a, b = RNG.normal(size=(2, 5, 6, 3))
    output, (first, second, spatial) = built(networks.joint_attention, [a, b])
    channel = special.expit(second(first((a + b).mean((0, 1), keepdims=True)))) * (a + b)
    np.testing.assert_allclose(output, channel + special.expit(spatial(a + b)) * (a + b), atol=1e-5)


def test_norm_can_use_each_images_own_statistics():
    x = RNG.normal([[[[0]]], [[[9]]]], [[[[1]]], [[[5]]]], (2, 8, 8, 3)).astype("float32")
    output = np.asarray(networks.Norm(per_image=True)(x))
    np.testing.assert_allclose(output.mean((1, 2)), 0, atol=1e-5)
    np.testing.assert_allclose(output.std((1, 2)), 1, atol=1e-3)


@pytest.mark.parametrize(
    ("mfe", "jaf", "count"),
    [
        (True, True, 300_737),
        (False, True, 101_697),
        (True, False, 325_121),
        (False, False, 126_081),
    ],
)
def test_parameter_counts(mfe, jaf, count):
    assert (
        sum(np.prod(x.shape) for x in networks.generator(16, mfe, jaf).trainable_weights) == count
    )


def test_the_discriminator_shrinks_a_patch_as_figure_7_does():
    layers = networks.discriminator(84).layers
    shapes = [x.output.shape[2:] for x in layers if isinstance(x, keras.layers.Conv2D)]
    assert shapes == [(41, 32), (20, 64), (9, 128), (4, 256)]


@pytest.mark.parametrize("gradient", ["laplacian", "sobel"])
@pytest.mark.parametrize("norm", ["euclidean", "rms", "mean_square"])
def test_content_loss_follows_equation_16(norm, gradient):
    fused, ir, visible = RNG.uniform(-1, 1, (3, 2, 12, 14)).astype("float32")

    def size(x):
        if norm == "mean_square":
            return np.mean(np.square(x))
        return np.mean([np.linalg.norm(p) / np.sqrt(p.size if norm == "rms" else 1) for p in x])

    def slope(x):
        if gradient == "laplacian":
            return [ndimage.laplace(p, mode="constant") for p in x]
        return [np.stack([ndimage.sobel(p, axis)[1:-1, 1:-1] for axis in (0, 1)]) for p in x]

    expected = size(fused - ir) + 0.3 * size(fused - visible)
    expected += 3 * size(slope(fused - ir)) + 5 * size(slope(fused - visible))
    sources = (x[..., None] for x in (fused, ir, visible))
    assert float(losses.content(*sources, Settings(norm=norm, gradient=gradient))) == pytest.approx(
        expected, rel=1e-5
    )


def test_ssim_loss_follows_equation_17(cards):
    ir, fused, visible = (frame[:40, :48, 1] for frame in cards[0])
    to_ir, to_visible = (metrics.score(x, x, fused, "SSIM", x)["SSIM"] for x in (ir, visible))
    batches = (pixels.signed(x)[None, ..., None] for x in (fused, ir, visible))
    expected = 1 - to_ir + 1.8 * (1 - to_visible)
    assert float(losses.structure(*batches, Settings())) == pytest.approx(expected, abs=1e-3)


def test_adversarial_losses_follow_equations_18_to_20():
    fused, ir, visible = (np.full((1, 1, 1, 1), x, "float32") for x in (0.2, 0.8, -0.6))
    batch = {
        "ir": ir,
        "visible": visible,
        "real": np.float32([[1.0, 0.9]]),
        "fake": np.float32([[0.0, 0.1]]),
    }
    critics = (lambda x: 2 * x[:, 0, 0]), (lambda x: -x[:, 0, 0])
    # In [0, 1], |F - visible| is 0.4 and |F - ir| is 0.3; the critics see them as -0.2 and -0.4.
    terms = losses.discriminators(fused, batch, *critics, Settings())
    assert float(terms["D_IR"]) == pytest.approx(0.4**2 + 0.6**2)
    assert float(terms["D_VI"]) == pytest.approx(0.3**2 + 0.3**2)
    for judged, expected in (("fused", 0.6**2 + 1.1**2), ("difference", 1.4**2 + 0.5**2)):
        loss = losses.adversarial(fused, batch, *critics, Settings(judged=judged))
        assert float(loss) == pytest.approx(expected)
    # D_IR scores 1.6 and -0.4, and D_VI 0.6 and 0.4.
    assert float(terms["D_IR accuracy"]) == float(terms["D_VI accuracy"]) == 1
    backwards = losses.discriminators(fused, batch, *critics[::-1], Settings())
    assert float(backwards["D_IR accuracy"]) == 0.5


@pytest.mark.parametrize(
    ("sign", "zero", "expected"),
    [
        ("absolute", "black", -0.4),
        ("absolute", "grey", 0.6),
        ("signed", "black", -1.6),
        ("signed", "grey", -0.6),
        ("whole", "black", 0.2),
    ],
)
def test_each_reading_of_a_contribution(sign, zero, expected):
    s = Settings(contribution=sign, zero_difference=zero)
    found = losses.contribution(np.float32(0.2), np.float32(0.8), s)
    assert float(found) == pytest.approx(expected)


@pytest.mark.parametrize(("batches", "expected"), [("apart", 0.5), ("together", 1)])
def test_batch_norm_hides_contrast_unless_real_and_fake_share_a_batch(batches, expected):
    source = RNG.normal(size=(4, 16, 16, 1)).astype("float32")
    norm, labels = networks.Norm(), np.zeros((4, 2), "float32")

    def contrast(x):
        return np.std(norm(x, training=True), (1, 2))

    batch = {"ir": source, "visible": source, "real": labels, "fake": labels}
    s = Settings(contribution="signed", zero_difference="grey", critic_batches=batches)
    terms = losses.discriminators(1.2 * source, batch, contrast, contrast, s)
    assert float(terms["D_IR accuracy"]) == expected
