import shutil

import numpy as np
import pytest
import tifffile
from PIL import Image

import msgan
from common import pixels
from common.frame import Profile
from common.io import images, profiles
from experiments import drawings
from tests.support import gap, need_data, program, psnr, refused, run, write_video

FUSE = "msgan.fuse"


@pytest.mark.parametrize("model", ["plus", "paper"])
def test_the_command_gives_what_the_api_does(tmp_path, stack_folder, cards, model):
    output = tmp_path / "out.png"
    frames = sorted(stack_folder.iterdir())
    done = run(
        FUSE, *frames, f"--output={output}", f"--model={model}", without=["tensorflow", "keras"]
    )
    assert done.stdout == f"{output}\n" and model in done.stderr
    assert gap(images.read(output), msgan.fuse_stack(cards[0], model)) == 0


def test_only_the_frames_of_a_folder_are_used_in_natural_order(tmp_path, stack_folder, cards):
    for old, new in (("2", "10"), ("1", "2")):
        (stack_folder / f"{old}.png").rename(stack_folder / f"{new}.PNG")
    for name in ("0.xmp", "._0.png", "Thumbs.db"):
        (stack_folder / name).write_text("not a frame")
    Image.new("RGB", (9, 9)).save(stack_folder / "stacked.jpg")
    for name in ("first.png", "second.tif", "third.jpg", "first.png"):
        run(
            FUSE,
            stack_folder,
            f"--output={stack_folder / name}",
            "--overwrite",
            f"--depth_map={stack_folder / 'z.png'}",
        )
    assert gap(images.read(stack_folder / "first.png"), msgan.fuse_stack(cards[0])) == 0
    depth = images.read(stack_folder / "z.png") / 65535
    assert [
        np.median(depth[at]) for at in (np.s_[180:, :120], np.s_[120:, 220:], np.s_[:40])
    ] == pytest.approx([0, 0.5, 1], abs=0.02)
    refused(
        FUSE,
        *stack_folder.glob("[0-9]*.[pP]*"),
        f"--output={stack_folder / '0.png'}",
        "--overwrite",
        naming=["inputs"],
    )


def test_the_reference_gives_geometry_and_tags_and_aligned_frames_are_saved(tmp_path, cards):
    paths = [tmp_path / f"{index}.png" for index in range(3)]
    for index, (path, frame) in enumerate(zip(paths, cards[0], strict=True)):
        exif = Image.Exif()
        exif[0x0110] = f"camera {index}"
        Image.fromarray(drawings.moved(frame, 1 - 0.02 * index)).save(path, exif=exif)
    output, aligned = tmp_path / "out.png", tmp_path / "aligned"
    run(
        FUSE,
        *paths,
        f"--output={output}",
        "--reference=0.png",
        f"--save_aligned={aligned}",
        f"--report={tmp_path / 'page.html'}",
    )
    assert psnr(images.read(output), cards[1], 8) > 28
    assert Image.open(output).getexif()[0x0110] == "camera 0"
    for saved, frame in zip(sorted(aligned.iterdir()), cards[0], strict=True):
        assert psnr(images.read(saved), frame, 8) > 32
    assert "100% crops" in (tmp_path / "page.html").read_text()
    run(FUSE, *paths, f"--output={output}", "--overwrite")
    assert Image.open(output).getexif()[0x0110] == "camera 1"


def test_tiff_pages_and_video_frames_are_stacks(tmp_path, cards):
    deep = [pixels.to_depth(frame, np.uint16) for frame in cards[0]]
    tifffile.imwrite(tmp_path / "pages.tif", np.array(deep), photometric="rgb")
    write_video(tmp_path / "sweep.mkv", cards[0], 5)
    run(FUSE, tmp_path / "pages.tif", f"--output={tmp_path / 'a.tif'}")
    run(FUSE, tmp_path / "sweep.mkv", f"--output={tmp_path / 'b.png'}")
    assert gap(tifffile.imread(tmp_path / "a.tif"), msgan.fuse_stack(deep)) <= 1
    assert psnr(images.read(tmp_path / "b.png"), msgan.fuse_stack(cards[0])) > 30


def write_dng(path, frame, neutral):
    mosaic = (frame / 255) ** 2.2 * 30000
    sensor = mosaic[..., 1].copy()
    sensor[::2, ::2], sensor[1::2, 1::2] = mosaic[::2, ::2, 0], mosaic[1::2, 1::2, 2]
    tags = [
        (33421, "H", 2, (2, 2)),
        (33422, "B", 4, (0, 1, 1, 2)),
        (50706, "B", 4, (1, 4, 0, 0)),
        (50717, "I", 1, 65535),
        (50728, "2I", 3, (neutral, 100, 1, 1, 1, 1)),
        (272, "s", 0, "Test camera"),
    ]
    tifffile.imwrite(path, sensor.astype(np.uint16), photometric="cfa", extratags=tags)


def test_raw_frames_are_developed_alike_and_twins_used_once(tmp_path, stack_folder, cards):
    for index, frame in enumerate(cards[0]):
        write_dng(stack_folder / f"{index}.DNG", frame, neutral=100 + 30 * (index - 1))
    output = tmp_path / "out.tif"
    done = run(FUSE, stack_folder, f"--output={output}", "--noalign")
    assert "using the RAW files" in done.stderr
    fused = images.read(output)
    assert fused.dtype == np.uint16
    assert b"sRGB" in program("exiftool", "-ProfileDescription", output)
    gains = [
        fused[at][..., 0].mean() / cards[1][at][..., 0].mean()
        for at in (np.s_[180:, :120], np.s_[:40])
    ]
    assert gains[0] == pytest.approx(gains[1], rel=0.12)
    done = run(FUSE, stack_folder, f"--output={output}", "--overwrite", without=["rawpy"])
    assert "using the JPEG files" in done.stderr and images.read(output).dtype == np.uint8
    frames = stack_folder.glob("*.DNG")
    refused(FUSE, *frames, f"--output={tmp_path / 'x.tif'}", without=["rawpy"], naming=[".[raw]"])


def test_a_bad_frame_is_refused_by_name(tmp_path, stack_folder, street):
    odd, flag = stack_folder / "1a.png", f"--output={tmp_path / 'out.png'}"
    for image, cause in ((street[1], "same scene"), (street[1][:100], "320 x 100")):
        images.write(odd, image, maker="")
        refused(FUSE, stack_folder, flag, naming=[f"error: {odd}", cause])
    odd.write_bytes(b"")
    refused(FUSE, stack_folder, flag, naming=[odd])
    refused(FUSE, stack_folder / "0.png", flag, naming=["two frames"])
    refused(FUSE, tmp_path / "gone", flag, naming=["gone", "no such"])
    assert list(tmp_path.iterdir()) == [stack_folder]


def test_a_batch_survives_a_corrupt_stack_and_a_rerun_does_the_rest(tmp_path, stack_folder):
    stacks = tmp_path / "stacks"
    for name in "abc":
        shutil.copytree(stack_folder, stacks / name)
    (stacks / "b" / "1.png").write_text("broken")
    output = stacks / "sharp"
    done = run(FUSE, stacks, f"--output={output}", "--format=tif", status=1)
    assert done.stdout.split() == [str(output / "a.tif"), str(output / "c.tif")]
    assert str(stacks / "b" / "1.png") in done.stderr
    shutil.copy(stack_folder / "1.png", stacks / "b")
    assert run(FUSE, stacks, f"--output={output}", "--format=tif").stdout.split() == [
        str(output / "b.tif")
    ]
    refused(FUSE, stacks, f"--output={output}", "--shard=2/2", naming=["--shard"])


def test_results_and_aligned_frames_beside_the_frames_are_not_frames(stack_folder, cards):
    beside = f"--save_aligned={stack_folder}", "--overwrite"
    for name in ("first.bmp", "second.webp", "third.png"):
        done = run(FUSE, stack_folder, f"--output={stack_folder / name}", *beside)
    assert done.stderr.count("left out") == 5 and len(list(stack_folder.glob("*.tif"))) == 3
    assert gap(images.read(stack_folder / "third.png"), msgan.fuse_stack(cards[0])) == 0


def test_twelve_bits_and_highlights_keep_their_values_and_their_brightness(tmp_path, cards):
    lit = [np.float32(frame) / 255 for frame in cards[0]]
    for frame in lit:
        frame[30:33, 20:23] = 8
    for frames, top in (([np.uint16(x) * 16 for x in cards[0]], cards[1].max() * 16.0), (lit, 8)):
        tifffile.imwrite(pages := tmp_path / "pages.tif", np.array(frames), photometric="rgb")
        for name in ("out.tif", "out.jpg"):
            run(FUSE, pages, f"--output={tmp_path / name}", "--overwrite")
        assert tifffile.imread(tmp_path / "out.tif").max() == pytest.approx(top, rel=0.03)
        assert psnr(np.array(Image.open(tmp_path / "out.jpg"))[40:], cards[1][40:]) > 32


def test_frames_must_share_the_meaning_of_their_profiles(tmp_path, stack_folder, cards):
    dated = bytearray(profiles.srgb())
    dated[24:26] = (1998).to_bytes(2)
    Image.fromarray(cards[0][0]).save(odd := stack_folder / "0.png", icc_profile=bytes(dated))
    run(FUSE, stack_folder, f"--output={tmp_path / 'out.png'}")
    assert gap(images.read(tmp_path / "out.png"), msgan.fuse_stack(cards[0])) == 0
    Image.fromarray(cards[0][0]).save(odd, icc_profile=profiles.as_icc(Profile(gamma=1.8)))
    refused(FUSE, stack_folder, f"--output={tmp_path / 'x.png'}", naming=[odd, "colour profile"])


@pytest.mark.slow
def test_lytro_is_fused_and_scored_beside_the_paper(tmp_path):
    need_data("lytro")
    _, ours, theirs = run("msgan.fuse_lytro", f"--output_dir={tmp_path}").stdout.splitlines()
    expected = [f"{n:02}.png" for n in range(1, 21)] + [f"triple-{n:02}.png" for n in range(1, 5)]
    assert sorted(path.name for path in tmp_path.iterdir()) == expected
    assert "the paper's" in theirs and "0.9945" in theirs
    q_mi, _, _, q_g, q_p, q_cb = map(float, ours.split()[-6:])
    assert q_mi >= 0.90 and q_g >= 0.65 and q_p >= 0.79 and q_cb >= 0.73
