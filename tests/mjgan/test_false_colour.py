"""Pictures whose colours stand for heat."""

import cv2
import numpy as np
import pytest

import mjgan
from common import pixels
from common.errors import FusionError
from common.frame import Frame
from mjgan.thermal import intake, levels, palettes
from tests.support import gap, psnr

COLOURED = [name for name in palettes.KNOWN if not name.endswith("_hot")]


@pytest.fixture(scope="module")
def grey(street):
    return pixels.to_depth(levels.to_display(street[0]), np.uint8)


def as_jpeg(image):
    return cv2.imdecode(cv2.imencode(".jpg", image[..., ::-1], [1, 90])[1], cv2.IMREAD_COLOR_RGB)


@pytest.mark.parametrize("name", COLOURED)
def test_every_palette_is_undone(grey, name):
    found = intake.accept(Frame(palettes.painted(grey, name)))
    assert found.valid is None and np.abs(found.pixels - grey.astype(int)).mean() < 1.5


@pytest.mark.parametrize("name", ["iron", "rainbow", "jet", "inferno", "turbo", "hot"])
def test_a_false_colour_jpeg_fuses_as_the_grey_original(street, grey, name):
    fused = mjgan.fuse_pair(as_jpeg(palettes.painted(grey, name)), street[1])
    assert psnr(fused, mjgan.fuse_pair(grey, street[1])) > 30


@pytest.mark.parametrize("name", ["jet", "hot", "afmhot", "gnuplot2", "rainbow"])
def test_matplotlibs_palettes_are_matplotlibs(name):
    theirs = pytest.importorskip("matplotlib").colormaps[name](np.arange(256))[:, :3] * 255
    assert gap(palettes.colours(f"matplotlib {name}"), theirs) < 6


@pytest.mark.parametrize("name", ["iron", "jet"])
@pytest.mark.parametrize("logo", [(255, 255, 255), (0, 200, 60), (255, 0, 0)])
def test_a_scale_bar_and_a_logo_are_not_heat(street, grey, name, logo):
    picture = palettes.painted(grey, name)
    picture[40:200, 298:310] = palettes.colours(name)[np.linspace(255, 0, 160).astype(int), None]
    picture[208:232, 8:70] = logo
    cv2.putText(picture, "ACME", (14, 226), 0, 0.5, (255, 255, 255), 1)
    cv2.putText(picture, "35.2", (278, 30), 0, 0.5, (255, 255, 255), 1)
    picture = as_jpeg(picture)
    fused = mjgan.fuse_pair(picture, street[1])
    for drawn in (np.s_[40:200, 298:310], np.s_[208:232, 8:70], np.s_[20:30, 280:305]):
        assert gap(fused[drawn], street[1][drawn]) <= 1
    assert intake.accept(Frame(picture)).valid[40:200, 20:280].all()


def test_a_coloured_logo_on_grey_is_not_heat(grey):
    picture = pixels.rgb(grey)
    picture[8:24, 8:60] = 255, 200, 0
    found = intake.accept(Frame(picture))
    assert not found.valid[8:24, 8:60].any() and gap(found.pixels[30:], grey[30:]) == 0


def test_a_white_hot_target_in_the_margin_stays(grey):
    marked = grey.copy()
    marked[220:223, 20:23] = 255
    found = intake.accept(Frame(as_jpeg(palettes.painted(marked, "iron"))))
    assert found.valid is None and found.pixels[221, 21] > 230


def test_an_unknown_palette_and_an_isotherm_are_refused(grey):
    with pytest.raises(FusionError, match="unknown palette"):
        intake.accept(Frame(cv2.applyColorMap(grey, cv2.COLORMAP_WINTER)))
    for colour in ((0, 255, 0), (128, 128, 128)):
        picture = palettes.painted(grey, "iron")
        picture[grey > 190] = colour
        with pytest.raises(FusionError, match="isotherm"):
            intake.accept(Frame(as_jpeg(picture)))
