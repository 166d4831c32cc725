"""The heat and overlay views, through the command: one file, a card, or a clip."""

import json
import struct

import cv2
import numpy as np
import pytest
import tifffile
from PIL import Image

import mjgan
from common import pixels
from common.cli import options
from common.errors import FusionError
from common.frame import Frame
from common.io import images
from experiments import camera_files, drawings
from mjgan import fuse, pairing
from mjgan.sources import Footage
from mjgan.thermal import geometry, palettes, reading
from mjgan.views import legend, painter
from tests.support import correlation, gap, program, read_video, run, write_video

VIEW = np.s_[30:210, 40:280]  # What the thermal camera sees of the street.


def command(ir, output, *flags):
    fuse.fuse(
        *options.parse(fuse.Options, [f"--ir={ir}", f"--output={output}", "--overwrite", *flags])
    )
    return images.read(output) if output.suffix in (".png", ".jpg") else None


def ranks(values):
    return np.argsort(np.argsort(values.ravel()))


def exif(make, focal_length=0, time="2024:05:01 12:00:00", has_position=False):
    tags = Image.Exif()
    tags[0x010F] = make
    tags.get_ifd(0x8769).update({0xA405: focal_length, 0x9003: time})
    if has_position:
        tags.get_ifd(0x8825).update({1: "S", 2: (33.0, 30.0, 0.0), 3: "E", 4: (151.0, 15.0, 0.0)})
    return tags


@pytest.fixture
def degrees(street):
    return pixels.resized(street[0][VIEW], (160, 120)) / 14 - 553


@pytest.fixture
def flir(tmp_path, street, degrees):
    (path := tmp_path / "FLIR0001.jpg").write_bytes(camera_files.flir(degrees, street[1], 4 / 3))
    return path


def test_one_file_gives_a_picture_its_values_and_a_report(tmp_path, flir, degrees):
    output, saved, page = (tmp_path / x for x in ("heat.png", "values.tif", "page.html"))
    flags = f"--save_thermal={saved}", f"--report={page}", "--nolegend"
    done = run("mjgan.fuse", f"--ir={flir}", f"--output={output}", *flags)
    assert done.stdout == f"{output}\n" and "heat view, in degrees Celsius" in done.stderr
    picture, values = images.read(output), tifffile.imread(saved)
    assert picture.shape == (480, 640, 3) and "Visible" in page.read_text()
    lightness = cv2.cvtColor(picture, cv2.COLOR_RGB2Lab)[..., 0]
    assert correlation(ranks(lightness), ranks(pixels.resized(degrees, (640, 480)))) > 0.9
    assert values.dtype == np.float32 and gap(values, degrees) < 0.01
    assert mjgan.read_thermal(saved).unit == "celsius"


def test_the_photograph_adds_detail_where_it_is_and_no_colour(tmp_path, street, degrees):
    def heat(photograph):
        (path := tmp_path / "a.jpg").write_bytes(camera_files.flir(degrees, photograph, 4 / 3))
        return command(path, tmp_path / "a.png", "--nolegend", "--noalign").astype(int)

    plain, wall = heat(None), np.full((240, 320, 3), (40, 200, 90), np.uint8)
    dark = np.random.default_rng(0).integers(0, 3, wall.shape, np.uint8)
    assert gap(heat(wall), plain) == 0 and np.abs(heat(dark) - plain).mean() < 0.5
    wall[:, 130] = 0  # A crack, three eighths of the way across the thermal view.
    change = (heat(wall) - plain).mean((0, 2))
    assert abs(change.argmin() - 241) <= 1 and change.min() < -15 and not change[260:].any()


def test_a_flat_scene_is_not_drowned_in_detail(street):
    degrees = np.float32(street[0] / 100 - 55)
    picture = painter.Heat(ir_range=(15, 55), with_legend=False).fuse_frames(
        Frame(degrees), Frame(np.random.default_rng(0).integers(0, 256, (240, 320), np.uint8))
    )
    lightness = pixels.grey(picture.image.pixels)
    assert correlation(ranks(lightness), ranks(pixels.resized(degrees, (640, 480)))) > 0.9


def test_the_legend_marks_both_extremes_with_their_values(tmp_path, degrees, monkeypatch):
    degrees[30:32, 40:42], degrees[100, 70] = 180, -12.3
    (path := tmp_path / "a.jpg").write_bytes(camera_files.flir(degrees, chosen=(5, 35)))
    texts, write = [], legend._Pen.write
    monkeypatch.setattr(legend._Pen, "write", lambda *x: (texts.append(x[1]), write(*x)))
    plain, marked = (command(path, tmp_path / "a.png", x) for x in ("--nolegend", "--legend"))
    assert texts[:2] == ["°C", "5.0"] and texts[-3:-1] == ["35.0", "max 180.0 °C"]
    assert texts[-1] == "min \N{MINUS SIGN}12.3 °C"
    for x, y in ((162, 122), (282, 402)):  # A ring around each, and the spot itself in view.
        assert gap(marked[y, x], plain[y, x]) == 0 < gap(marked[y + 8, x], plain[y + 8, x])
    assert pixels.grey(plain)[123, 163] > pixels.grey(plain)[150:].max() + 10


@pytest.mark.parametrize(
    ("chosen", "is_kept"), [((10, 25), True), ((80, 90), False), ((-20, 150), False)]
)
def test_the_operators_range_is_used_if_it_suits_the_scene(tmp_path, degrees, chosen, is_kept):
    (path := tmp_path / "a.jpg").write_bytes(camera_files.flir(degrees, chosen=chosen))
    shown = command(path, tmp_path / "a.png", "--nolegend", "--palette=white_hot")[2::4, 2::4, 0]
    low, high = chosen if is_kept else (degrees.min(), degrees.max())
    assert np.median(np.abs(shown - 236 * np.clip((degrees - low) / (high - low), 0, 1))) < 3


def test_an_overlay_is_the_photograph_but_where_it_is_hot(tmp_path, flir, street):
    picture = command(flir, tmp_path / "a.png", "--view=overlay", "--nolegend")
    is_coloured = (picture != mjgan.read_thermal(flir).photograph).any(2)
    assert is_coloured[VIEW][street[0][VIEW] > 8150].all()
    is_cool = cv2.dilate(street[0], np.ones((7, 7), np.uint8)) < 7960
    assert is_cool.mean() > 0.3 and not is_coloured[is_cool].any() and not is_coloured[:, :38].any()
    assert (picture[140, 243] > (240, 190, 0)).all()
    assert command(flir, tmp_path / "a.png", "--view=natural").shape == street[1].shape


def test_results_keep_the_position_and_time(tmp_path, street, degrees):
    position = struct.pack("<I4x2s2s4x2d", 1, b"S", b"E", -33.5, 151.25)
    kinds = {
        "exif": camera_files.flir(degrees, exif=exif("FLIR", 0, "2023:11:14 23:13:20", True)),
        "records": camera_files.flir(degrees, more={0x2B: position}),
    }
    for name, data in kinds.items():
        (path := tmp_path / f"{name}.jpg").write_bytes(data)
        command(path, tmp_path / "out" / f"{name}.png", f"--save_thermal={tmp_path}/out/{name}.tif")
    asked = "-Composite:GPSPosition", "-EXIF:DateTimeOriginal"
    found = json.loads(program("exiftool", "-j", "-n", *asked, tmp_path / "out"))
    assert [(x["GPSPosition"], x["DateTimeOriginal"]) for x in found] == [
        ("-33.5 151.25", "2023:11:14 23:13:20")
    ] * 4


def test_a_card_is_searched_paired_and_put_on_one_scale(tmp_path, street, caplog, capsys):
    card, output = tmp_path / "DCIM", tmp_path / "fused"
    counts = cv2.resize(street[0][VIEW], (320, 240))
    for name, data in {
        "A/DJI_20240501120000_0001_T_roof.JPG": camera_files.dji(counts, exif("DJI", 32)),
        "A/DJI_20240501120001_0001_V_roof.JPG": camera_files.jpeg(street[1], exif=exif("DJI", 24)),
        "B/DJI_0001_T.JPG": camera_files.dji(np.minimum(counts, 8000), exif("DJI", 32)),
        "B/DJI_0001_W.JPG": camera_files.jpeg(street[1] * 0, exif=exif("DJI", 24)),
        "B/DJI_0002_T.JPG": camera_files.dji(counts, exif("DJI", 32)),
        "B/DJI_0003.JPG": camera_files.jpeg(street[1]),
    }.items():
        (card / name).parent.mkdir(parents=True, exist_ok=True)
        (card / name).write_bytes(data)
    command(card, output, "--ir_range=7800,8300", "--nolegend", f"--save_thermal={output}")
    names = ["A/DJI_20240501120000_0001_roof", "B/DJI_0001", "B/DJI_0002"]
    assert capsys.readouterr().out.split() == [f"{output / name}.png" for name in names]
    paired, cool, alone = (images.read(output / f"{name}.png") for name in names)
    assert 0.1 < np.abs(paired - alone.astype(int)).mean() < 6
    assert gap(cool[440:], alone[440:]) == 0
    level = round((counts[230, 160] - 7800) / 500 * 255)
    assert gap(alone[460, 320], palettes.colours("iron")[level]) < 6
    assert gap(tifffile.imread(output / "B/DJI_0002.tif"), counts) == 0
    assert "0003.JPG: left out" in caplog.text and "B/DJI_0001_T.JPG: shown without" in caplog.text


def test_a_cards_damaged_file_fails_and_its_earlier_results_are_not_inputs(tmp_path, flir, capsys):
    (tmp_path / "FLIR0002.jpg").write_bytes(flir.read_bytes()[:9000])
    images.write(tmp_path / "earlier.png", np.zeros((9, 9, 3), np.uint8))
    for done in (f"{tmp_path}/out/FLIR0001.png\n", ""):
        flags, _ = options.parse(fuse.Options, [f"--ir={tmp_path}", f"--output={tmp_path}/out"])
        with pytest.raises(FusionError, match=r"failed: FLIR0002$"):
            fuse.fuse(flags, [])
        assert capsys.readouterr().out == done


def test_focal_lengths_place_only_one_cameras_frames_of_one_moment(tmp_path, street):
    (path := tmp_path / "t.jpg").write_bytes(camera_files.dji(street[0], exif("DJI", 40), 3, 2))

    def start(tags):
        (photo := tmp_path / "v.jpg").write_bytes(camera_files.jpeg(street[1], exif=tags))
        read = images.tagging.read
        return geometry.from_lenses(
            reading.read(path).thermal, read(path), Frame(street[1]), read(photo)
        )

    assert start(exif("DJI", 24)).zoom == pytest.approx(0.6)
    assert start(exif("Other", 24)) is start(exif("DJI", 24, "2024:05:01 12:00:09")) is None


def test_a_named_photograph_of_another_scene_is_refused(tmp_path, flir):
    images.write(other := tmp_path / "other.png", drawings.stack((320, 240))[1])
    with pytest.raises(FusionError, match="mjgan-calibrate"):
        command(flir, tmp_path / "a.png", f"--visible={other}")


def test_a_dull_photograph_is_not_taken_for_heat(tmp_path, flir, street):
    images.write(dull := tmp_path / "dull.png", street[1] // 4 + np.uint8(100))
    with pytest.raises(FusionError, match="is a photograph"):
        command(dull, tmp_path / "a.png")
    with pytest.raises(FusionError, match="swapped"):
        command(dull, tmp_path / "a.png", f"--visible={flir}")


def test_frames_of_one_size_that_cannot_be_confirmed_are_fused_and_named(tmp_path, street, caplog):
    images.write(ir := tmp_path / "ir.png", np.full((240, 320), 90, np.uint8))
    images.write(visible := tmp_path / "visible.png", street[1])
    assert command(ir, tmp_path / "a.png", f"--visible={visible}").shape == street[1].shape
    assert "ir.png: taken to be in register" in caplog.text


@pytest.mark.parametrize(
    ("flag", "cause"),
    [
        ("--view=overlay", "holds no photograph"),
        ("--save_transform=t.json", "no transform to save"),
        ("--save_thermal=a.png", r"must end in \.tif"),
        ("--emissivity=0", "above 0"),
        ("--ir_delay=1", "two clips"),
        ("--ir_range=7000,9000", "another unit"),
    ],
)
def test_flags_that_cannot_be_met_are_refused(tmp_path, degrees, monkeypatch, flag, cause):
    monkeypatch.chdir(tmp_path)
    (path := tmp_path / "a.jpg").write_bytes(camera_files.flir(degrees))
    with pytest.raises(FusionError, match=cause):
        command(path, tmp_path / "out.png", flag)
    assert list(tmp_path.iterdir()) == [path]


@pytest.mark.parametrize("shape", [(1, 1), (8, 8), (2, 300), (300, 2)])
def test_any_shape_of_frame_has_a_view(shape):
    ir, visible = Frame(np.full(shape, 21.5, np.float32)), Frame(np.zeros(shape, np.uint8))
    assert painter.Overlay().fuse_frames(ir, visible).image.pixels.shape == (*shape, 3)
    assert painter.Heat().fuse_frames(ir, visible).image.pixels.size < 5e6


@pytest.mark.parametrize(
    ("thermal", "visible", "pairs"),
    [
        ("thermal_7.png thermal_8.png thermal_10.png", "zed_07.png zed_10.png", [(0, 0), (2, 1)]),
        ("I1.jpg I10.jpg", "V10.jpg V1.jpg notes.png", [(0, 1), (1, 0)]),
        ("east_ir.csv west_ir.csv", "west-rgb.jpg east-rgb.jpg", [(0, 1), (1, 0)]),
        ("a.png b_1.png", "a.jpg c_1.png", [(0, 0)]),
        ("cat.png", "dog.png", []),
    ],
)
def test_names_pair_without_their_folders_labels(tmp_path, thermal, visible, pairs):
    paths = [
        [tmp_path / x / name for name in y.split()] for x, y in (("t", thermal), ("v", visible))
    ]
    for path in (*paths[0], *paths[1]):
        path.parent.mkdir(exist_ok=True)
        path.touch()
    found = pairing.pair_files(tmp_path / "t", tmp_path / "v")
    assert list(found.values()) == [[paths[0][a], paths[1][b]] for a, b in pairs]


def test_a_delay_shifts_the_infrared_clip(tmp_path, street):
    ir, visible, output = (tmp_path / x for x in ("ir.mkv", "visible.mkv", "out.mkv"))
    frames = [np.full((32, 32), 20 * n, np.uint8) for n in range(6)]
    for path in (ir, visible):
        write_video(path, frames, 10)

    def numbers(delay):
        return [
            tuple(x.pixels.flat[0] // 20 for x in pair)
            for pair in Footage(ir, visible, None, delay).pairs()
        ]

    assert numbers(0.2) == [(n, n + 2) for n in range(4)]
    assert numbers(-0.2) == [(n + 2, n) for n in range(4)]
    command(ir, output, f"--visible={visible}", "--ir_delay=0.2", "--noalign")
    fused = read_video(output)
    assert len(fused) == 6 and gap(pixels.grey(fused[1].pixels), frames[1]) <= 1
    for view in ("heat", "overlay"):
        flags = "--ir_delay=0.2", "--noalign", "--nolegend", f"--view={view}"
        command(ir, output, f"--visible={visible}", *flags)
        assert np.ptp(read_video(output)[1].pixels) == 0
    with pytest.raises(FusionError, match="no moment"):
        numbers(1)


def test_radiometric_files_make_a_clip_of_their_heat(tmp_path, degrees):
    (tmp_path / "shots").mkdir()
    for number in range(3):
        (tmp_path / "shots" / f"{number}.jpg").write_bytes(camera_files.flir(degrees + number))
    flags = "--ir_range=5,40", "--fps=9"
    command(tmp_path / "shots", tmp_path / "clip.mkv", *flags, "--nolegend")
    still = command(tmp_path / "shots" / "2.jpg", tmp_path / "a.png", *flags, "--nolegend")
    assert gap(read_video(tmp_path / "clip.mkv")[2].pixels, still) == 0
