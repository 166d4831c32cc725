import shutil

import cv2
import numpy as np
import pytest
import tifffile

import mjgan
from common.io import images
from experiments import drawings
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
    refused(FUSE, f"--ir={visible}", f"--output={output}", naming=[visible, "is a photograph"])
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
    assert gap(images.read(output), mjgan.fuse_pair(*map(images.read, pair_files))) == 0


@pytest.mark.parametrize(
    "suffix", [".png", ".jpg", ".tif", ".bmp", ".webp", ".mkv", ".avi", ".mp4"]
)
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


def test_a_drones_files_are_paired(tmp_path, street):
    card, output = tmp_path / "card", tmp_path / "fused"
    shots = {"DJI_0001_T": 0, "DJI_0001_W": 1, "DJI_20240101115959_0002_T": 0, "DJI_0003_T": 0}
    for name, camera in (shots | {"DJI_20240101120000_0002_V": 1}).items():
        images.write(card / f"{name}.PNG", street[camera], maker="")
    for name in ("DJI_0001_Z", "DJI_20240202120000_0002_V"):  # A zoom, and another flight.
        images.write(card / f"{name}.PNG", street[1][::-1], maker="")
    done = run(FUSE, *flags(card, card, output))
    assert done.stdout.split() == [
        str(output / f"DJI_{x}.png") for x in ("0001", "20240101115959_0002")
    ]
    assert all(gap(images.read(x), mjgan.fuse_pair(*street)) == 0 for x in output.glob("*.png"))
    assert done.stderr.count("has no partner") == 2 and "0003_T" in done.stderr


def test_what_a_batch_cannot_use_is_named(tmp_path, street):
    ir, visible = tmp_path / "ir", tmp_path / "visible"
    for name in ("a", "b", "deeper/c"):
        images.write(ir / f"{name}.tif", street[0], maker="")
        images.write(visible / f"{name}.tif", street[1], maker="")
    images.write(visible / "a.png", street[1][::-1])  # An earlier result.
    (ir / "b.tif").unlink(), (ir / "b.tif").symlink_to("gone.tif")
    (ir / "d.seq").touch()
    done = run(FUSE, *flags(ir, visible, tmp_path / "fused"), status=1)
    assert all(x in done.stderr for x in ("deeper: left out", "is a link to gone.tif", "FLIR SEQ"))
    assert gap(images.read(tmp_path / "fused" / "a.png"), mjgan.fuse_pair(*street)) == 0


def test_a_tagged_margin_takes_no_part(tmp_path, pair_files, street):
    degrees = np.float32(street[0]) / 25 - 300
    inside = mjgan.fuse_pair(degrees[:, 96:], street[1][:, 96:])
    degrees[:, :96] = -9999
    tifffile.imwrite(ir := tmp_path / "geo.tif", degrees, extratags=[(42113, "s", 0, "-9999")])
    run(FUSE, *flags(ir, pair_files[1], tmp_path / "out.png"))
    fused = images.read(tmp_path / "out.png")
    assert gap(fused[:, :94], street[1][:, :94]) <= 1
    assert psnr(fused[:, 128:], inside[:, 32:]) > 32
