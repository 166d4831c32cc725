import struct
import zlib

import cv2
import numpy as np
import pytest
import tifffile
from PIL import Image, ImageCms, ImageOps

from common import pixels
from common.errors import FusionError
from common.io import files, images
from tests.support import gap, psnr


@pytest.fixture
def picture(cards):
    return Image.fromarray(cards[1][:90, :120])


@pytest.mark.parametrize(
    ("name", "mode"),
    [
        *(("a.PNG", mode) for mode in ("RGB", "RGBA", "L", "LA", "P", "1")),
        *(("a.tiff", mode) for mode in ("RGB", "RGBA", "L", "P", "CMYK")),
        *(("a.Bmp", mode) for mode in ("RGB", "L", "P")),
        *(("a.JPG", mode) for mode in ("RGB", "L", "CMYK")),
        *(("é 写真.webp", mode) for mode in ("RGB", "RGBA")),
    ],
)
def test_every_kind_of_file_reads_as_plain_rgb(tmp_path, picture, name, mode):
    saved = picture.convert(mode)
    if "A" in mode:
        saved.putalpha(128)
    saved.save(tmp_path / name, lossless=True)
    expected = np.array(Image.open(tmp_path / name).convert("RGB"))
    assert gap(pixels.rgb(images.read(tmp_path / name)), expected) <= 1


@pytest.mark.parametrize("suffix", [".jpg", ".png", ".tif", ".webp"])
@pytest.mark.parametrize("orientation", range(1, 9))
def test_a_picture_is_turned_upright_once(tmp_path, picture, suffix, orientation):
    exif = Image.Exif()
    exif[0x0112] = orientation
    source, result = tmp_path / f"in{suffix}", tmp_path / "out.png"
    picture.save(source, exif=exif, lossless=True)
    upright = np.array(ImageOps.exif_transpose(Image.open(source)))
    assert gap(images.read(source), upright) <= 1
    images.write(result, images.read(source), images.header(source).tags)
    assert gap(np.array(ImageOps.exif_transpose(Image.open(result))), upright) <= 1


@pytest.mark.parametrize("written", [".jpg", ".png", ".tif", ".webp"])
@pytest.mark.parametrize("read", [".jpg", ".png", ".tif"])
def test_exif_and_the_profile_carry_over(tmp_path, picture, read, written):
    profile = ImageCms.ImageCmsProfile(ImageCms.createProfile("sRGB")).tobytes()
    exif = Image.Exif()
    exif[0x0110] = "Test camera"
    exif.get_ifd(0x8769)[0x9003] = "2020:01:02 03:04:05"
    source, result = tmp_path / f"in{read}", tmp_path / f"out{written}"
    picture.save(source, exif=exif.tobytes(), icc_profile=profile)
    images.write(result, images.read(source), images.header(source).tags)
    saved = Image.open(result)
    assert saved.info["icc_profile"] == profile
    assert saved.getexif()[0x0110] == "Test camera"
    assert saved.getexif().get_ifd(0x8769)[0x9003] == "2020:01:02 03:04:05"


@pytest.mark.parametrize("dtype", [np.uint16, np.float32])
def test_depth_is_kept_where_the_format_has_it_and_scaled_elsewhere(tmp_path, cards, dtype):
    deep = pixels.to_depth(cards[1], dtype)
    for suffix in (".tif", ".png", ".jpg", ".bmp"):
        images.write(tmp_path / f"a{suffix}", deep)
    np.testing.assert_array_equal(tifffile.imread(tmp_path / "a.tif"), deep, strict=True)
    assert gap(images.read(tmp_path / "a.png"), cards[1].astype(int) * 257) == 0
    assert gap(images.read(tmp_path / "a.bmp"), cards[1]) == 0
    assert psnr(images.read(tmp_path / "a.jpg"), cards[1]) > 35


@pytest.mark.parametrize("suffix", sorted(images.SUFFIXES))
@pytest.mark.parametrize("kept", [0, 0.01, 0.6, 0.95])
def test_a_truncated_file_is_refused(tmp_path, picture, suffix, kept):
    path = tmp_path / f"cut{suffix}"
    picture.save(path)
    path.write_bytes(path.read_bytes()[: int(kept * path.stat().st_size)])
    with pytest.raises(FusionError, match="cut"):
        images.read(path)


@pytest.mark.parametrize("kept", [0.5, 0.9, 0.999])
def test_a_truncated_tiff_does_not_pass_for_one_with_fewer_pages(tmp_path, cards, kept):
    path = tmp_path / "pages.tif"
    cv2.imwritemulti(str(path), cards[0])
    assert images.pages(path) == [0, 1, 2]
    path.write_bytes(path.read_bytes()[: int(kept * (path.stat().st_size - 40))])
    with pytest.raises(FusionError, match="truncated"):
        images.pages(path)


def test_a_huge_image_is_refused_from_its_header(tmp_path):
    path = tmp_path / "huge.png"
    Image.new("L", (8, 8)).save(path)
    data = bytearray(path.read_bytes())
    data[16:24] = struct.pack(">II", 20000, 20000)
    data[29:33] = struct.pack(">I", zlib.crc32(data[12:29]))
    path.write_bytes(data)
    with pytest.raises(FusionError, match="over 250 megapixels"):
        images.read(path)


def test_an_interrupted_write_leaves_the_earlier_file_and_nothing_else(tmp_path):
    path = tmp_path / "result.png"
    path.write_text("earlier")
    with pytest.raises(KeyboardInterrupt), files.atomic(path) as draft:
        draft.write_text("half")
        raise KeyboardInterrupt
    assert [(x.name, x.read_text()) for x in tmp_path.iterdir()] == [("result.png", "earlier")]
