import io
import json

import numpy as np
import pytest
import tifffile
from PIL import Image, ImageCms, PngImagePlugin

from common.frame import Profile
from common.io import decoding, images, profiles, tags
from tests.support import program

GIVEN = {
    "EXIF:Model": "Kamera é",
    "EXIF:ISO": 400,
    "EXIF:Flash": 25,
    "EXIF:ColorSpace": 1,
    "EXIF:FNumber": 5.6,
    "EXIF:DateTimeOriginal": "2020:01:02 03:04:05",
    "EXIF:GPSLatitude": 48.5,
    "EXIF:UserComment": "写真",
    "XMP:Title": "Käfer 写真",
    "XMP:Subject": ["one", "two"],
    "XMP-drone-dji:GimbalPitchDegree": -90,
    "IPTC:Keywords": ["three", "four"],
}
NO_LONGER_TRUE = {"EXIF:Orientation": 6, "XMP-tiff:Orientation": 6, "XMP-crs:Exposure2012": 1}


def copied(source, suffix):
    result = source.with_name(f"result{suffix}")
    images.write(result, decoding.read_frame(source), tags.read(source))
    return result


def exiftool(path, *names):
    (found,) = json.loads(program("exiftool", "-j", "-n", *(f"-{x}" for x in names), path))
    return {name: found.get(name.split(":")[-1]) for name in names}


@pytest.fixture(scope="module")
def picture(cards):
    return Image.fromarray(cards[1][:90, :120])


@pytest.fixture(scope="module", params=[".jpg", ".png", ".tif"])
def tagged(tmp_path_factory, picture, request):
    path = tmp_path_factory.mktemp("tagged") / f"source{request.param}"
    picture.save(path, icc_profile=profiles.as_icc(Profile(gamma=1.8)), dpi=(300, 600))
    pairs = (GIVEN | NO_LONGER_TRUE).items()
    program("exiftool", "-n", *(f"-{k}={x}" for k, v in pairs for x in np.atleast_1d(v)), path)
    return path


@pytest.mark.parametrize("suffix", [".jpg", ".png", ".tif", ".webp"])
def test_tags_that_are_still_true_carry_over(tagged, suffix):
    result = copied(tagged, suffix)
    expected = {k: v for k, v in GIVEN.items() if not (suffix == ".webp" and "IPTC" in k)}
    expected |= {"EXIF:XResolution": 600, "EXIF:YResolution": 300, "XMP:Exposure2012": None}
    if tagged.suffix == ".png":  # It counts whole pixels in a metre.
        expected |= {x: pytest.approx(expected[x], abs=0.1) for x in expected if "Resolution" in x}
    assert exiftool(result, *expected) == expected
    assert exiftool(result, "Orientation")["Orientation"] in (None, 1)
    saved = Image.open(result)
    assert saved.size == (90, 120) and "srgb" not in saved.info
    assert saved.info["icc_profile"] == Image.open(tagged).info["icc_profile"]


def test_text_in_a_legacy_code_page_is_copied_byte_for_byte(tmp_path, picture):
    exif = Image.Exif()
    exif[0x013B] = b"Ren\xe9"
    picture.save(source := tmp_path / "a.jpg", exif=exif)
    assert program("exiftool", "-b", "-Artist", copied(source, ".jpg")) == b"Ren\xe9"


@pytest.mark.parametrize(
    "suffix", [".bmp", ".ppm", ".tga", ".avif", ".jp2", ".webp", ".png", ".tif"]
)
def test_a_file_with_no_tags_gives_none_and_no_warning(tmp_path, picture, suffix):
    picture.save(source := tmp_path / f"a{suffix}")
    found = tags.read(source)
    assert not (found.exif or found.xmp or found.iptc or found.fault)


def test_gamma_is_kept_as_itself_or_as_a_profile(tmp_path):
    chunks = PngImagePlugin.PngInfo()
    chunks.add(b"gAMA", (100_000).to_bytes(4))
    Image.new("RGB", (8, 8), (55, 55, 55)).save(source := tmp_path / "linear.png", pnginfo=chunks)
    assert Image.open(copied(source, ".png")).info["gamma"] == 1
    saved = Image.open(copied(source, ".tif"))
    own, screen = io.BytesIO(saved.info["icc_profile"]), ImageCms.createProfile("sRGB")
    assert ImageCms.profileToProfile(saved, own, screen).getpixel((0, 0)) == (128, 128, 128)


@pytest.mark.parametrize("bigtiff", [False, True])
def test_a_geotiff_keeps_its_position(tmp_path, picture, bigtiff):
    position = [
        (33550, "d", 3, (0.1, 0.1, 0)),
        (33922, "d", 6, (0, 0, 0, 5e5 + 1 / 3, 4e6 + 1 / 7, 0)),
        (34735, "H", 8, (1, 1, 0, 1, 3072, 0, 1, 32633)),
        (34737, "s", 0, "WGS 84|"),
        (315, "s", 0, "Survey"),
    ]
    source = tmp_path / "a.tif"
    tifffile.imwrite(source, np.array(picture), extratags=position, bigtiff=bigtiff)
    with tifffile.TiffFile(copied(source, ".tif")) as result:
        assert [result.pages[0].tags[x[0]].value for x in position] == [x[3] for x in position]


def test_a_stacks_layout_is_left_behind_and_its_pixel_size_is_not(tmp_path):
    planes, about = np.zeros((5, 8, 9), np.uint8), {"axes": "ZYX", "unit": "um"}
    source = tmp_path / "stack.tif"
    tifffile.imwrite(source, planes, imagej=True, resolution=(4, 4), metadata=about)
    with tifffile.TiffFile(copied(source, ".tif")) as result:
        assert not result.is_imagej and result.asarray().shape == (8, 9)
        assert result.pages[0].get_resolution("micrometer") == pytest.approx((4, 4))
