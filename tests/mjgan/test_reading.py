"""Cameras' own files, and grids of temperatures."""

import csv

import numpy as np
import pytest
from PIL import Image

import mjgan
from common.errors import FusionError
from experiments import camera_files
from mjgan.thermal import reading
from tests.support import correlation, gap, need_field, program, psnr

GRID = np.random.default_rng(0).normal(5, 10, (6, 8)).round(2)


@pytest.fixture
def degrees(street):
    return street[0][::2, ::2] / 14 - 553


def read(folder, data, name="a.jpg", **options):
    (folder / name).write_bytes(data)
    return mjgan.read_thermal(folder / name, **options)


@pytest.mark.parametrize(("order", "png"), [("<", ""), (">", ""), ("<", "<"), ("<", ">")])
def test_flir_files_are_read_in_every_layout(tmp_path, street, degrees, order, png):
    data = camera_files.flir(degrees, street[1], order=order, png_order=png)
    values, unit, photograph = read(tmp_path, data)
    assert (values.dtype, unit) == (np.float32, "celsius") and gap(values, degrees) < 0.01
    assert (
        psnr(photograph, street[1]) > 35
        and gap(photograph.mean((0, 1)), street[1].mean((0, 1))) < 1
    )
    # Another reader agrees that this is how the format goes.
    told = program("exiftool", "-T", "-RawThermalImageWidth", "-PlanckB", tmp_path / "a.jpg")
    assert told.split() == [b"160", b"1400"]


def test_the_operators_range_and_the_cameras_registration_are_read(tmp_path, street, degrees):
    path = tmp_path / "a.jpg"
    path.write_bytes(camera_files.flir(degrees, street[1], 4 / 3, (7, -4), chosen=(10, 25)))
    shot = reading.read(path)
    assert shot.thermal.chosen == pytest.approx((10, 25), abs=0.02)
    corners = shot.placement.to_visible([(-0.5, -0.5), (159.5, 119.5)]) + 0.5
    assert gap(corners, np.array([(47, 26), (287, 206)])) < 0.01


def test_an_emissivity_replaces_the_files(tmp_path, degrees):
    data = camera_files.flir(degrees, emissivity=0.6)
    assert gap(read(tmp_path, data, emissivity=0.6).values, degrees) < 0.02
    # A better emitter needs less of a difference from the room to look the same.
    black = read(tmp_path, data, emissivity=1).values
    assert (black.max() - 20) / (degrees.max() - 20) == pytest.approx(0.6, abs=0.03)
    impossible = read(tmp_path, data, emissivity=0.05).values
    assert np.isnan(impossible[degrees < 8]).all() and np.isfinite(impossible[degrees > 20]).all()
    with pytest.raises(FusionError, match="at most 1"):
        read(tmp_path, data, emissivity=95)
    with pytest.raises(FusionError, match="no FLIR calibration"):
        read(tmp_path, b"1.5,2\n3,4", "a.csv", emissivity=0.9)


def test_damage_costs_only_what_is_damaged(tmp_path, street, degrees, caplog):
    data = camera_files.flir(degrees, street[1])
    assert gap(read(tmp_path, data[:-500]).values, degrees) < 0.01
    with pytest.raises(FusionError, match=r"a\.jpg: is"):
        read(tmp_path, data[:20_000])
    with pytest.raises(FusionError, match="FLIR data is damaged"):
        read(tmp_path, camera_files.flir(degrees, more={1: b"\2\0\xa0\0\x78\0" + bytes(999)}))
    assert read(tmp_path, camera_files.flir(degrees, more={14: bytes(99)})).photograph is None
    assert "cannot be read" in caplog.text


def test_a_flirs_file_with_no_thermal_frame_is_a_picture(tmp_path, degrees):
    data = camera_files.flir(degrees)
    (path := tmp_path / "a.jpg").write_bytes(data.replace(b"\0\1\0\1\0\0\0d", b"\0\x23\0\1\0\0\0d"))
    assert not reading.is_radiometric(path) and mjgan.read_thermal(path).values.max() == 255


@pytest.mark.parametrize(("marker", "zoom"), [(3, 1), (3, 2), (4, 1)])
def test_dji_files_give_counts(tmp_path, street, marker, zoom):
    exif = Image.Exif()
    exif[0x010F] = "DJI"
    values, unit, photograph = read(tmp_path, camera_files.dji(street[0], exif, marker, zoom))
    assert (gap(values, street[0]), unit, photograph) == (0, "counts", None)


def lines(delimiter=",", grid=GRID, decimal=".", start="", end="", form="{}"):
    cells = ([form.format(x).replace(".", decimal) for x in row] for row in grid)
    return "".join(f"{start.format(n)}{delimiter.join(x)}{end}\r\n" for n, x in enumerate(cells, 1))


SAVED = {
    "plain": (lines().encode("utf-8-sig"), "degrees"),
    "a spreadsheet's": (
        f"Wand 3, Süd;;;\n\nTemperatur [°C]\n;;;\n{lines(';', decimal=',', end=';')}\n;;;\n".encode(
            "cp1252"
        ),
        "celsius",
    ),
    "empty rows": (lines(end="\r\n,,,,,,,\r\n").encode(), "degrees"),
    "quoted commas": (lines(decimal=",", form='"{}"').encode(), "degrees"),
    "a frame's label": (f"File:,IR_1.jpg\n\nFrame 1{lines(start=',')}".encode(), "degrees"),
    "numbered": (
        "\n".join(
            ["All in °F", "\t1\t2\t3\t4\t5\t6\t7\t8", lines("\t", GRID * 1.8 + 32, start="{}\t")]
        ).encode("utf-16"),
        "celsius",
    ),
    "kelvins": (
        f"Units = Temperature (K)\n{lines('  ', GRID + 273.15, start=' ')}".encode(),
        "celsius",
    ),
    "units in cells": (f"{lines(';', decimal=',', form='{} °C')}Mean;5,1".encode(), "celsius"),
}


@pytest.mark.parametrize("kind", SAVED)
def test_grids_are_read_as_they_are_saved(tmp_path, kind):
    values, unit, _ = read(tmp_path, SAVED[kind][0], "a.CSV")
    assert gap(values, GRID) < 1e-4 and unit == SAVED[kind][1]


def test_whole_numbers_are_counts_and_a_blank_is_no_data(tmp_path):
    ramp = np.arange(48).reshape(6, 8)
    values, unit, _ = read(tmp_path, lines(grid=ramp).replace(",20,", ",,").encode(), "a.csv")
    assert unit == "counts"
    np.testing.assert_array_equal(values, np.where(ramp == 20, np.nan, ramp))


@pytest.mark.parametrize(
    ("text", "cause"),
    [
        ("", "not a grid"),
        ("x,y,temperature\n" + lines(grid=GRID[:, :3]), "not a grid"),
        (lines()[:-20], "line 6 has 5 values"),
        (lines().replace(f",{GRID[2, 3]},", ",#REF!,"), "line 3 has '#REF!'"),
        (f"Frame 1{lines(start=',')}Frame 2{lines(start=',')}", "another frame"),
    ],
)
def test_what_is_not_one_whole_grid_is_refused(tmp_path, text, cause):
    with pytest.raises(FusionError, match=cause):
        read(tmp_path, text.encode(), "a.csv")


def test_real_flir_files_agree_with_their_reference():
    field = need_field("thermal")
    for row in csv.DictReader((field / "flir_reference.csv").read_text().splitlines()):
        shot = reading.read(field / "flir" / row["file"])
        values = shot.thermal.pixels
        wanted = [float(row[f"{x}_c"]) for x in ("min", "max", "mean", "top_left")]
        assert [values.min(), values.max(), values.mean(), values[0, 0]] == pytest.approx(
            wanted, abs=0.01
        )
        assert bool(shot.photograph) == bool(row["scale"])
        if shot.photograph:
            wanted = [float(row[x]) for x in ("scale", "shift_x", "shift_y")]
            found = [shot.placement.zoom, *shot.placement.to_visible((0, 0))]
            assert found == pytest.approx(wanted, abs=0.01)


def test_real_dji_files_and_exports_are_read():
    field = need_field("thermal")
    flown = {path.name[:4]: mjgan.read_thermal(path).values for path in (field / "dji").iterdir()}
    assert {x.shape for x in flown.values()} == {(512, 640)} and flown["H20N"].max() == 20184
    truth = mjgan.read_thermal(field / "flir" / "irimage_test.jpg").values
    for path in (field / "export").iterdir():
        assert correlation(mjgan.read_thermal(path).values, truth) > 0.995, path
