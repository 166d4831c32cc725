import json
import re
import shutil
from xml.etree import ElementTree

import numpy as np
import pytest
import tifffile
from PIL import Image

import msgan
from common import pixels
from common.errors import FusionError
from common.io import hyperstack, images, tags
from experiments import drawings
from msgan import fuse
from tests.support import gap, program, psnr, run

MICRON = "\N{MICRO SIGN}m"
IMAGEJ = {"unit": "um", "spacing": 0.5, "finterval": 7.5, "mode": "composite"}
OME = {"PhysicalSizeX": 0.25, "PhysicalSizeY": 0.25, "PhysicalSizeZ": 0.5, "TimeIncrement": 7.5}


@pytest.fixture(scope="module")
def volume():
    """T x Z x C x Y x X. The second channel is sharp in the opposite order, and dimmer."""
    frames = np.array([pixels.grey(x) for x in drawings.stack((96, 64))[0]], np.uint16)
    time = np.stack([frames * 12, frames[::-1] * 3], 1)
    return np.stack([time, time[..., ::-1]])


def expected(volume):
    return np.array(
        [[msgan.fuse_stack(list(z), align=False) for z in t.swapaxes(0, 1)] for t in volume]
    )


def command(*inputs, **flags):
    """In this process, which is far quicker."""
    fuse.fuse(
        fuse.Options(**{k: v if isinstance(v, bool) else str(v) for k, v in flags.items()}),
        list(map(str, inputs)),
    )


def imagej(path, planes, axes="TZCYX", **more):
    metadata = {"axes": axes} | IMAGEJ | more.pop("metadata", {})
    tifffile.imwrite(path, planes, imagej=True, resolution=(4, 4), metadata=metadata, **more)
    return path


def ome(path, planes, axes="TZCYX", **more):
    metadata = {"axes": axes} | OME | more.pop("metadata", {})
    tifffile.imwrite(path, planes, ome=True, photometric="minisblack", metadata=metadata, **more)
    return path


@pytest.mark.parametrize("options", [{}, {"truncate": True, "byteorder": ">"}])
def test_an_imagej_file_gives_one_with_its_channels_times_and_scale(tmp_path, volume, options):
    luts = [np.outer(x, np.arange(256)).astype(np.uint8) for x in ((0, 1, 0), (1, 0, 1))]
    about = {"LUTs": luts, "Ranges": (0.0, 3000.0, 5.0, 800.0), "Labels": list("abcdefghijkl")}
    source = imagej(tmp_path / "in.tif", volume, metadata=about, **options)
    run("msgan.fuse", source, "-o", tmp_path / "out.tif", f"--depth_map={tmp_path / 'z.tif'}")
    with tifffile.TiffFile(tmp_path / "out.tif") as file:
        found, series = file.imagej_metadata, file.series[0]
        assert (series.kind, series.axes, series.dtype) == ("imagej", "TCYX", np.uint16)
        assert gap(series.asarray(), expected(volume)) == 0
    assert (found["finterval"], found["mode"], found["Ranges"]) == (
        7.5,
        "composite",
        about["Ranges"],
    )
    assert np.array_equal(found["LUTs"], luts) and not {"slices", "spacing", "Labels"} & {*found}
    (seen,) = json.loads(program("exiftool", "-j", tmp_path / "out.tif"))
    assert seen["XResolution"] == 4 and "unit=um" in seen["ImageDescription"]
    assert Image.open(tmp_path / "out.tif").n_frames == 4
    depth = tifffile.imread(tmp_path / "z.tif")
    assert depth.dtype == np.float32
    assert np.median(depth[0, :, :10], (1, 2)) == pytest.approx([1, 0], abs=0.05)


@pytest.mark.parametrize(("axes", "options"), [("TZCYX", {}), ("CTZYX", {"compression": "lzw"})])
def test_an_ome_file_gives_one_in_any_order_of_axes(tmp_path, volume, axes, options):
    names = ["GFP & <co>", "\N{GREEK SMALL LETTER ALPHA}-tubulin"]
    about = {"Channel": {"Name": names, "Color": [16711935, -16711681]}}
    stored = volume.transpose(["TZCYX".index(x) for x in axes])
    about["Plane"] = {
        "DeltaT": (7.5 * np.indices(stored.shape[:3])[axes.index("T")]).ravel().tolist()
    }
    source = ome(tmp_path / "in.ome.tif", stored, axes, metadata=about, **options)
    command(source, output=tmp_path / "out.tif")
    with tifffile.TiffFile(tmp_path / "out.tif") as file:
        assert file.series[0].axes == "TCYX" and gap(file.asarray(), expected(volume)) == 0
        found = ElementTree.fromstring(file.ome_metadata).find(".//{*}Pixels")
    assert [found.get(x) for x in ("SizeZ", "PhysicalSizeX", "TimeIncrement")] == [
        "1",
        "0.25",
        "7.5",
    ]
    assert [x.get("Name") for x in found.iterfind("{*}Channel")] == names
    assert [float(x.get("DeltaT")) for x in found.iterfind("{*}Plane")] == [0, 0, 7.5, 7.5]


def test_one_channel_can_decide_for_all(tmp_path, volume):
    planes = volume[0].copy()
    planes[:, 0] = np.array([100, 200, 300])[:, None, None]
    source = imagej(tmp_path / "in.tif", planes, "ZCYX")
    fused = msgan.fuse_hyperstack(source, focus_channel=1)
    assert (fused.image.shape, fused.depth.shape) == ((1, 2, 64, 96), (1, 1, 64, 96))
    assert fused.unit == MICRON and gap(fused.image[0, 1], expected(volume)[0, 1]) == 0
    assert gap(fused.image[0, 0], 100 + 200 * fused.depth[0, 0]) <= 1
    command(source, output=tmp_path / "out.tif", focus_channel=1)
    assert gap(tifffile.imread(tmp_path / "out.tif"), fused.image[0]) == 0
    with pytest.raises(FusionError, match="numbered 0 to 1"):
        msgan.fuse_hyperstack(source, focus_channel=2)
    with pytest.raises(FusionError, match="paper model"):
        msgan.fuse_hyperstack(source, "paper", focus_channel=0)


def test_channels_are_moved_and_cropped_together(tmp_path, cards):
    moved = [drawings.moved(x, shift=(6 * n, 0)) for n, x in enumerate(cards[0], -1)]
    source = imagej(tmp_path / "in.tif", np.array(moved).transpose(0, 3, 1, 2), "ZCYX")
    command(source, output=tmp_path / "out.png", crop=True, report=tmp_path / "page.html")
    fused = images.read(tmp_path / "out.png")
    assert fused.shape == (240, 308, 3) and psnr(fused, cards[1][:, 6:-6]) > 29


@pytest.mark.parametrize(
    ("write", "dtype"), [(imagej, "i2"), (imagej, "f4"), (ome, "u4"), (ome, "f8")]
)
def test_the_type_and_the_values_are_kept(tmp_path, volume, write, dtype):
    planes = (volume[0, :, 0] - (0 if dtype == "u4" else 500.0)).astype(dtype)
    command(write(tmp_path / "in.tif", planes, "ZYX"), output=tmp_path / "out.tif")
    fused = tifffile.imread(tmp_path / "out.tif")
    assert fused.dtype == dtype and fused.shape == (64, 96)
    assert (planes.min(0) - 0.01 <= fused).all() and (fused <= planes.max(0) + 0.01).all()


def test_a_colour_table_stays_a_table(tmp_path, volume):
    planes, table = (volume[0, :, 0] // 12).astype(np.uint8), np.outer((0, 257, 0), np.arange(256))
    source = imagej(tmp_path / "in.tif", planes, "ZYX", colormap=table.astype(np.uint16))
    for name in ("out.tif", "out.png"):
        command(source, output=tmp_path / name)
    assert gap(tifffile.imread(tmp_path / "out.tif"), msgan.fuse_stack(planes)) == 0
    assert gap(images.read(tmp_path / "out.tif"), images.read(tmp_path / "out.png")) == 0


def test_rgb_planes_stay_rgb(tmp_path):
    frames = np.array(drawings.stack((96, 64))[0])
    command(
        imagej(tmp_path / "in.tif", np.stack([frames] * 2), "TZYXS"), output=tmp_path / "out.tif"
    )
    assert gap(tifffile.imread(tmp_path / "out.tif")[1], msgan.fuse_stack(frames)) == 0


def test_each_position_of_an_ome_file_is_fused_by_itself(tmp_path, volume):
    with tifffile.TiffWriter(source := tmp_path / "in.ome.tif") as file:
        for name, planes in zip("ab", volume, strict=True):
            file.write(planes, metadata={"axes": "ZCYX", "Name": name} | OME)
    command(source, output=tmp_path / "out.tif")
    with tifffile.TiffFile(tmp_path / "out.tif") as file:
        assert [x.name for x in file.series] == ["a", "b"]
        assert gap(np.array([x.asarray() for x in file.series]), expected(volume)) == 0


def test_a_file_for_each_depth_makes_one_hyperstack(tmp_path, volume):
    paths = [imagej(tmp_path / f"z{z}.tif", x, "CYX") for z, x in enumerate(volume[0])]
    command(*paths, output=tmp_path / "out.tif")
    assert gap(tifffile.imread(tmp_path / "out.tif"), expected(volume)[0]) == 0


def test_an_ome_set_in_several_files_is_one_hyperstack(tmp_path, volume):
    data = "".join(
        f'<TiffData FirstC="{c}" FirstZ="{z}" IFD="{z}" PlaneCount="1">'
        f'<UUID FileName="c{c}.ome.tif">urn:uuid:{c}</UUID></TiffData>'
        for c in range(2)
        for z in range(3)
    )
    for c in range(2):
        xml = (
            '<?xml version="1.0"?><OME xmlns="http://www.openmicroscopy.org/Schemas/OME/2016-06" '
            f'UUID="urn:uuid:{c}"><Image ID="Image:0"><Pixels DimensionOrder="XYZCT" Type="uint16" '
            f'SizeX="96" SizeY="64" SizeZ="3" SizeC="2" SizeT="1">{data}</Pixels></Image></OME>'
        )
        plain = {"metadata": None, "ome": False, "photometric": "minisblack"}
        tifffile.imwrite(tmp_path / f"c{c}.ome.tif", volume[0, :, c], description=xml, **plain)
    for source in (tmp_path, tmp_path / "c1.ome.tif"):
        assert gap(msgan.fuse_hyperstack(source).image, expected(volume)[:1]) == 0
    (tmp_path / "c0.ome.tif").unlink()
    with pytest.raises(FusionError, match="lacks some of the planes"):
        hyperstack.find([tmp_path / "c1.ome.tif"])


def test_what_would_be_mixed_up_or_lost_is_refused(tmp_path, volume):
    source, folder = tmp_path / "in.tif", tmp_path / "out"
    for planes, axes, name, cause in (
        (volume[:, 0], "TCYX", "a.tif", "only one depth"),
        (volume[0, 0], "CYX", "a.tif", "only one depth"),
        (volume, "TZCYX", "a.png", "write a .tif"),
    ):
        with pytest.raises(FusionError, match=cause):
            command(imagej(source, planes, axes), output=folder / name)
    source.write_bytes(source.read_bytes()[:50000])
    with pytest.raises(FusionError, match="truncated"):
        command(source, output=folder / "a.tif")
    assert not folder.exists()


def test_a_batch_writes_tiff_where_it_must_and_does_not_fuse_its_results(tmp_path, volume, capsys):
    imagej(tmp_path / "a.tif", volume)
    ome(tmp_path / "b.ome.tif", volume[0, :, 0], "ZYX")
    flags = dict.fromkeys(("output", "depth_map"), tmp_path / "out")
    command(tmp_path, **flags, save_aligned=tmp_path / "out" / "aligned")
    names = {x.name for x in (tmp_path / "out").glob("[ab]*.*")}
    assert names == {"a.tif", "a_depth.tif", "b.ome.png", "b.ome_depth.png"}
    assert len(list((tmp_path / "out" / "aligned" / "a").iterdir())) == 12
    assert tags.read(tmp_path / "out" / "b.ome.png").resolution[0] == pytest.approx(
        101600, rel=1e-3
    )
    shutil.copy(tmp_path / "out" / "a.tif", tmp_path / "earlier.tif")
    capsys.readouterr()
    command(tmp_path, **flags)
    assert not capsys.readouterr().out


def test_descriptions_as_other_writers_leave_them_are_carried_over(tmp_path, volume):
    first = imagej(tmp_path / "a.tif", volume[0], "ZCYX")
    first.write_bytes(first.read_bytes().replace(b"unit=um", b"unit=\xb5m"))
    second = ome(tmp_path / "b.tif", volume[0], "ZCYX")
    tifffile.tiffcomment(
        second, re.sub("<Channel.*?</Channel>", "", tifffile.tiffcomment(second), count=1)
    )
    for source in (first, second):
        command(source, output=tmp_path / "out.tif", overwrite=True)
        assert tifffile.imread(tmp_path / "out.tif").shape == (2, 64, 96)
        assert tags.read(tmp_path / "out.tif").resolution == pytest.approx((40000, 40000, 3))
