from datetime import datetime, timedelta

import numpy as np
import pytest
from PIL import Image

import msgan
from common.io import images
from experiments import drawings
from msgan import splitting
from tests.support import gap, refused, run


def shoot(folder, frames, seconds=None, first=0):
    folder.mkdir(exist_ok=True)
    paths = [folder / f"DSC_{(first + n) % 10000:04}.jpg" for n in range(len(frames))]
    for index, (path, frame) in enumerate(zip(paths, frames, strict=True)):
        exif = Image.Exif()
        if seconds:
            time = datetime(2024, 12, 31, 23, 59, 30) + timedelta(seconds=seconds[index])
            exif.get_ifd(0x8769)[0x9003] = f"{time:%Y:%m:%d %H:%M:%S}"
        Image.fromarray(frame).save(path, exif=exif, quality=95)
    return paths


@pytest.fixture(scope="module")
def others():
    return [x[::-1, ::-1].copy() for x in drawings.stack((320, 240), seed=5)[0]]


@pytest.mark.parametrize(
    ("gaps", "cuts"),
    [
        ([0, 1, 0, 0, 15, 0, 1, 0], [5]),  # Two bursts.
        ([0, 0, 1, 5, 0, 0], []),  # The camera's buffer was full.
        ([10, 20, 10, 11, 10], []),  # A shot was deleted.
        ([5, 4, 6, 4, 3, 10], []),
        ([1, 60, 1, 70, 1], [2, 4]),  # Pairs.
        ([1, 1, 1, 300, 45, 45, 45, 45], [4]),  # A slow stack after a quick one.
        ([1, 1, 100, 400, 2, 2], [3, 4]),  # A single shot between two stacks.
        ([600, 2, 2, 2], [1]),
        ([120], []),
    ],
)
def test_a_pause_is_judged_by_the_pace_around_it(gaps, cuts):
    assert splitting.pauses(np.cumsum([0, *gaps])) == cuts


def test_a_card_is_fused_stack_by_stack(tmp_path, cards, others, street):
    frames = [*cards[0], *cards[0], *others, street[1]]
    paths = shoot(card := tmp_path / "card", frames, [0, 2, 4, 60, 62, 64, 66, 68, 70, 72], 9998)
    words = "msgan.fuse", card, "--split", f"--output={card / 'sharp'}"
    done = run(*words)
    names = ["DSC_9998-DSC_0000", "DSC_0001-DSC_0003", "DSC_0004-DSC_0006"]
    assert done.stdout.split() == [str(card / "sharp" / f"{name}.png") for name in names]
    assert f"{paths[-1]}: left out" in done.stderr
    expected = msgan.fuse_stack(map(images.read, paths[6:9]))
    assert gap(images.read(card / "sharp" / f"{names[2]}.png"), expected) == 0
    assert "Skipped 3" in run(*words).stderr
    refused("msgan.fuse", card, "--split", "-o", tmp_path / "one.png", naming=["name a folder"])


def test_without_times_only_the_view_divides_stacks(tmp_path, cards, others):
    upright = [np.rot90(x) for x in others]
    reframed = [drawings.moved(x, shift=(70, 0)) for x in cards[0]]
    dark = [x // 4 for x in others]
    paths = shoot(tmp_path, [*cards[0], *reframed, *dark, *upright])
    assert splitting.split(paths) == [paths[n : n + 3] for n in (0, 3, 6, 9)]


def test_a_misfire_a_stray_shot_or_a_damaged_file_cuts_no_stack(tmp_path, cards, others, street):
    near, middle, far = cards[0]
    frames = [near, 0 * near, middle, street[1], far, 0 * far, others[0], far, *others[1:]]
    paths = shoot(tmp_path, frames)
    paths[7].write_bytes(paths[7].read_bytes()[:2000])
    assert splitting.split(paths) == [paths[:3] + paths[4:6], paths[6:]]
