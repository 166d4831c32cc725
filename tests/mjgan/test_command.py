import shutil

import cv2
import numpy as np
import pytest

import mjgan
from common import pixels
from common.io import images, video
from experiments import drawings
from mjgan import thermal
from tests.support import gap, psnr, refused, run

FUSE = "mjgan.fuse"


def flags(ir, visible, output):
    return f"--ir={ir}", f"--visible={visible}", f"--output={output}"


@pytest.mark.parametrize("model", ["plus", "paper"])
def test_the_command_gives_what_the_api_does(tmp_path, pair_files, street, model):
    output = tmp_path / "né 写真" / "out.png"
    done = run(
        FUSE, *flags(*pair_files, output), f"--model={model}", without=["tensorflow", "keras"]
    )
    assert done.stdout == f"{output}\n" and model in done.stderr
    assert gap(images.read(output), mjgan.fuse_pair(*street, model)) == 0


def test_help_shows_its_own_flags_and_an_example():
    shown = run(FUSE, "--help").stdout
    assert "--ir_range" in shown and "--noalign" in shown and "mjgan-fuse --ir=" in shown
    assert "logtostderr" not in shown


def test_bad_input_is_refused_and_leaves_nothing(tmp_path, pair_files):
    ir, visible = pair_files
    output, cut = tmp_path / "out.png", tmp_path / "cut.png"
    cut.write_bytes(visible.read_bytes()[:5000])
    refused(FUSE, *flags(tmp_path / "gone.png", visible, output), naming=["gone.png"])
    refused(FUSE, *flags(ir, cut, output), naming=[cut, "truncated"])
    refused(FUSE, *flags(visible, ir, output), naming=[visible, "swapped"])
    refused(FUSE, *flags(ir, visible, tmp_path / "out.xyz"), naming=["out.xyz"])
    refused(FUSE, *flags(ir, visible, output), "--model=best", naming=["best"])
    refused(FUSE, *flags(ir, visible, output), "--ir_range=5", naming=["--ir_range"])
    refused(FUSE, *flags(ir, visible, output), "--colour", naming=["colour"])
    assert sorted(tmp_path.iterdir()) == [cut, ir, visible]


def test_nothing_is_replaced_unasked_and_an_input_never(tmp_path, pair_files):
    output, before = tmp_path / "out.png", pair_files[1].read_bytes()
    output.write_text("mine")
    refused(FUSE, *flags(*pair_files, output), naming=[output, "--overwrite"])
    (link := tmp_path / "link.png").symlink_to(pair_files[1])
    refused(FUSE, *flags(*pair_files, link), "--overwrite", naming=[link, "inputs"])
    assert (output.read_text(), pair_files[1].read_bytes()) == ("mine", before)
    run(FUSE, *flags(*pair_files, output), "--overwrite")
    assert images.read(output).shape == (240, 320, 3)


@pytest.mark.parametrize("suffix", [".png", ".jpg", ".tif", ".bmp", ".webp", ".mkv", ".avi"])
def test_a_full_disk_leaves_the_earlier_file(tmp_path, pair_files, suffix):
    output = tmp_path / f"out{suffix}"
    output.write_text("earlier")
    images.write(pair_files[1], np.random.default_rng(0).integers(0, 256, (960, 1280, 3), np.uint8))
    limit = "import resource; resource.setrlimit(resource.RLIMIT_FSIZE, (70_000, 70_000))"
    refused(FUSE, *flags(*pair_files, output), "--overwrite", before=limit, naming=[output])
    assert output.read_text() == "earlier"
    assert len(list(tmp_path.iterdir())) == 3


def test_a_rig_is_registered_saved_and_reused(tmp_path, pair_files, street):
    ir, visible = pair_files
    images.write(ir, cv2.resize(drawings.moved(street[0], 1.03, 1, (9, -6)), (160, 120)))
    rig, first, second, plain = (tmp_path / x for x in ("rig.json", "1.png", "2.png", "3.png"))
    run(FUSE, *flags(ir, visible, first), f"--save_transform={rig}")
    run(FUSE, *flags(ir, visible, second), f"--transform={rig}")
    run(FUSE, *flags(ir, visible, plain), "--noalign")
    assert gap(images.read(first), images.read(second)) == 0
    ideal = mjgan.fuse_pair(*street)
    assert psnr(images.read(first), ideal, 24) > psnr(images.read(plain), ideal, 24) + 8
    images.write(ir, street[0])
    refused(
        FUSE, *flags(ir, visible, tmp_path / "4.png"), f"--transform={rig}", naming=["160 x 120"]
    )


def test_a_narrow_camera_is_calibrated_from_points(tmp_path, pair_files, street):
    ir, visible = pair_files
    images.write(ir, street[0][90:200, 180:300])
    rows = [f"{x},{y},{x + 180},{y + 90}" for x, y in ((3, 4), (110, 9), (100, 100), (8, 95))]
    (marked := tmp_path / "points.csv").write_text(
        "\n".join(["ir_x,ir_y,visible_x,visible_y", *rows])
    )
    run("mjgan.calibrate_rig", *flags(ir, visible, tmp_path / "rig.json"), f"--points={marked}")
    run(FUSE, *flags(ir, visible, tmp_path / "out.png"), f"--transform={tmp_path / 'rig.json'}")
    fused = images.read(tmp_path / "out.png")
    assert gap(fused[:, :178], street[1][:, :178]) <= 1
    assert fused[140, 243].mean() > street[1][140, 243].mean() + 50


def test_folders_are_paired_shared_and_resumed(tmp_path, pair_files, street):
    ir, visible, output = (tmp_path / name for name in ("ir", "visible", "fused"))
    for name in "abcd":
        images.write(ir / f"{name}.TIF", street[0])
        images.write(visible / f"{name}.bmp", street[1])
    (ir / "b.TIF").write_text("broken")
    (visible / "d.bmp").rename(visible / "e.bmp")
    assert run(FUSE, *flags(ir, visible, output), "--shard=0/3").stdout.split() == [
        str(output / "a.png")
    ]
    done = run(FUSE, *flags(ir, visible, output), status=1)
    assert done.stdout.split() == [str(output / "c.png")]
    assert all(
        x in done.stderr for x in ("b.TIF: is not", "d.TIF: has no", "e.bmp: has no", "1 of 2")
    )
    shutil.copy(ir / "a.TIF", ir / "b.TIF")
    assert run(FUSE, *flags(ir, visible, output)).stdout.split() == [str(output / "b.png")]
    assert run(FUSE, *flags(ir, visible, ir), "--overwrite", status=1).stderr.endswith("output\n")
    done = run("mjgan.calibrate_rig", *flags(ir, visible, tmp_path / "rig.json"))
    assert "e.bmp: has no" in done.stderr and mjgan.Transform.load(tmp_path / "rig.json").is_plain


def test_videos_are_paired_by_time(tmp_path, street):
    shown = pixels.to_depth(thermal.picture(street[0]), np.uint8)
    hot = shown.copy()
    hot[190:230, 20:60] = 255
    paths = [tmp_path / name for name in ("ir.mkv", "visible.mkv", "fused.mp4")]
    video.write(paths[0], [shown] * 2 + [hot] * 2, 10)
    video.write(paths[1], [street[1]] * 12, 30)
    run(FUSE, *flags(*paths))
    result = video.Video(paths[2])
    assert result.rate == 30
    assert [frame[210, 40].mean() > 150 for frame in result.frames()] == [False] * 6 + [True] * 6

    paths[1].write_bytes(paths[1].read_bytes()[: paths[1].stat().st_size // 2])
    refused(FUSE, *flags(*paths), "--overwrite", naming=[paths[1], "truncated"])
    assert video.Video(paths[2]).count == 12


def test_frame_sequences_make_a_video(tmp_path, street):
    for index in range(4):
        images.write(tmp_path / "ir" / f"t{index}.tif", street[0])
        images.write(tmp_path / "visible" / f"v{index}.png", street[1])
    run(FUSE, *flags(tmp_path / "ir", tmp_path / "visible", tmp_path / "out.mkv"), "--fps=9")
    result = video.Video(tmp_path / "out.mkv")
    assert (result.count, result.rate) == (4, 9)
    assert psnr(next(result.frames()), mjgan.fuse_pair(*street)) > 30
