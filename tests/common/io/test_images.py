import io
import struct
import zlib

import cv2
import numpy as np
import OpenImageIO as oiio
import pillow_heif
import pytest
import tifffile
from PIL import Image, ImageOps

from common import pixels
from common.errors import FusionError
from common.frame import Frame
from common.io import decoding, formats, images, tags
from common.io.frames import FrameSource
from tests.support import gap, psnr, refused

pillow_heif.register_heif_opener()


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
    images.write(result, images.read(source), tags.read(source))
    assert gap(np.array(ImageOps.exif_transpose(Image.open(result))), upright) <= 1


@pytest.mark.parametrize("dtype", [np.uint16, np.float32])
def test_depth_is_kept_where_the_format_has_it_and_scaled_elsewhere(tmp_path, cards, dtype):
    deep = pixels.to_depth(cards[1], dtype)
    for suffix in (".tif", ".png", ".jpg", ".bmp"):
        images.write(tmp_path / f"a{suffix}", deep)
    np.testing.assert_array_equal(tifffile.imread(tmp_path / "a.tif"), deep, strict=True)
    assert gap(images.read(tmp_path / "a.png"), cards[1].astype(int) * 257) == 0
    assert gap(images.read(tmp_path / "a.bmp"), cards[1]) == 0
    assert psnr(images.read(tmp_path / "a.jpg"), cards[1]) > 35


@pytest.mark.parametrize("suffix", [*formats.WRITTEN, ".avif", ".heic", ".ppm"])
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
    assert len(FrameSource([path])) == 3
    path.write_bytes(path.read_bytes()[: int(kept * (path.stat().st_size - 40))])
    with pytest.raises(FusionError, match="truncated"):
        FrameSource([path])


def test_a_huge_image_is_refused_from_its_header(tmp_path):
    path = tmp_path / "huge.png"
    Image.new("L", (8, 8)).save(path)
    data = bytearray(path.read_bytes())
    data[16:24] = struct.pack(">II", 20000, 20000)
    data[29:33] = struct.pack(">I", zlib.crc32(data[12:29]))
    path.write_bytes(data)
    with pytest.raises(FusionError, match="over 250 megapixels"):
        images.read(path)


def odd_jpeg(picture, oddity):
    """A clean JPEG, and the same with something that makes libjpeg warn."""
    picture.save(saved := io.BytesIO(), "jpeg", quality=95)
    clean = saved.getvalue()
    tables, scan = clean.index(b"\xff\xdb"), clean.index(b"\xff\xda")
    return clean, {
        "padding": clean[:tables] + bytes(3) + clean[tables:],
        "scan header": clean[: scan + 12] + b"\0" + clean[scan + 13 :],
        "version": clean[:11] + b"\3" + clean[12:],
    }[oddity]


@pytest.mark.parametrize("oddity", ["padding", "scan header", "version"])
def test_a_decoders_warning_is_not_damage_and_hides_none(tmp_path, picture, oddity):
    clean, odd = odd_jpeg(picture, oddity)
    (path := tmp_path / "odd.jpg").write_bytes(odd)
    assert gap(images.read(path), np.array(Image.open(io.BytesIO(clean)))) == 0
    half = len(odd) // 2
    for damaged in (
        odd[:half],
        odd[:-12],
        odd[:half] + b"\xff\xd9",
        odd[:half] + odd[half + 900 :],
    ):
        path.write_bytes(damaged)
        with pytest.raises(FusionError, match="truncated or damaged"):
            images.read(path)


@pytest.mark.parametrize("suffix", [".heic", ".avif", ".ppm", ".jp2"])
def test_other_formats_are_read_upright(tmp_path, picture, suffix):
    exif = Image.Exif()
    exif[0x0112] = 6 if suffix in (".heic", ".avif") else 1
    picture.save(tmp_path / f"a{suffix}", quality=95, exif=exif.tobytes())
    (lazy,) = FrameSource.open(tmp_path)
    assert psnr(lazy.read().pixels, np.rot90(picture, -1 if exif[0x0112] == 6 else 0)) > 28


def test_exr_is_linear_and_keeps_its_highlights(tmp_path, picture):
    light = np.float32(picture) / 255
    light[3, 4] = 8
    oiio.ImageBuf(light).write(str(tmp_path / "a.exr"), "half")
    frame = decoding.read_frame(tmp_path / "a.exr")
    assert gap(frame.pixels, light) < 1e-3
    assert (frame.white, frame.profile.gamma) == (1, 1)


@pytest.mark.parametrize("compression", ["zstd", "lzma"])
@pytest.mark.parametrize("planes", ["contig", "separate"])
def test_rarer_tiff_compressions_are_read(tmp_path, picture, compression, planes):
    deep = np.uint16(picture) * 200
    stored = deep if planes == "contig" else np.moveaxis(deep, -1, 0)
    options = {"compression": compression, "planarconfig": planes, "photometric": "rgb"}
    tifffile.imwrite(tmp_path / "a.tif", stored, **options)
    np.testing.assert_array_equal(images.read(tmp_path / "a.tif"), deep, strict=True)


def test_a_missing_extra_or_an_unread_format_is_named(tmp_path, picture):
    picture.save(heic := tmp_path / "a.heic")
    tifffile.imwrite(lerc := tmp_path / "a.tif", np.array(picture), compression="lerc")
    flag, without = f"--output={tmp_path / 'out.png'}", ["pillow_heif", "imagecodecs"]
    for path in (heic, lerc):
        refused("msgan.fuse", path, path, flag, without=without, naming=[path, ".[formats]"])
    (czi := tmp_path / "slides" / "a.CZI").parent.mkdir()
    czi.write_bytes(b"ZISRAWFILE")
    for path in (czi, czi.parent):
        refused("msgan.fuse", path, flag, naming=[czi, "Zeiss CZI", "OME-TIFF"])


@pytest.mark.parametrize("compression", [None, "lzma"])
@pytest.mark.parametrize("dtype", [np.uint8, np.uint16])
def test_white_is_zero_is_turned_round(tmp_path, picture, dtype, compression):
    grey = pixels.to_depth(np.array(picture.convert("L")), dtype)
    tifffile.imwrite(tmp_path / "a.tif", ~grey, photometric="miniswhite", compression=compression)
    assert gap(images.read(tmp_path / "a.tif"), grey) == 0


@pytest.mark.parametrize("marked", [0, 1])
@pytest.mark.parametrize("zooms", [(4, 1), (1, 4), (1, 2, 4)])
def test_thumbnails_and_pyramid_levels_are_not_frames(tmp_path, picture, zooms, marked):
    image = np.array(picture)
    with tifffile.TiffWriter(tmp_path / "a.tif") as file:
        for zoom in zooms:
            file.write(image[::zoom, ::zoom], subfiletype=marked * (zoom > 1), tile=(32, 32))
    (lazy,) = FrameSource([tmp_path / "a.tif"])
    assert gap(lazy.read().pixels, image) == 0


def test_one_small_page_among_many_is_still_a_frame(tmp_path, picture):
    with tifffile.TiffWriter(tmp_path / "a.tif") as file:
        for zoom in (1, 1, 2, 1):
            file.write(np.array(picture)[::zoom, ::zoom])
    assert len(FrameSource([tmp_path / "a.tif"])) == 4


def test_premultiplied_alpha_is_undone(tmp_path, picture):
    halved = np.dstack([np.uint16(picture) * 128, np.full((90, 120), 32768, np.uint16)])
    tifffile.imwrite(tmp_path / "a.tif", halved, extrasamples=["assocalpha"])
    assert gap(images.read(tmp_path / "a.tif"), np.uint16(picture) * 256) <= 1


@pytest.mark.parametrize("kind", ["alpha", "mask page", "no-data value", "NaN"])
def test_pixels_without_data_are_known_and_their_values_forgotten(tmp_path, picture, kind):
    valid = np.ones((90, 120), bool)
    valid[:, :25] = False
    frames = []
    for hidden in (0, 255):
        image = np.where(valid[..., None], np.clip(picture, 1, 254), np.uint8(hidden))
        with tifffile.TiffWriter(path := tmp_path / f"{hidden}.tif") as file:
            if kind == "alpha":
                file.write(np.dstack([image, valid * np.uint8(255)]), extrasamples=["unassalpha"])
            elif kind == "mask page":
                file.write(image), file.write(valid, subfiletype=4, photometric="mask")
            elif kind == "NaN":
                file.write(np.where(valid[..., None], np.float32(image), np.nan), photometric="rgb")
            else:
                file.write(image, extratags=[(42113, "s", 0, str(hidden))])
        frames += [lazy.read() for lazy in FrameSource([path])]
    first, second = frames
    assert (first.valid == valid).all() and gap(first.pixels, second.pixels) == 0
    assert gap(first.pixels[valid], image[valid]) == 0


@pytest.mark.parametrize("suffix", [".png", ".tif", ".webp"])
@pytest.mark.parametrize("mode", ["L", "RGB"])
def test_pixels_without_data_are_written_transparent(tmp_path, picture, suffix, mode):
    image, valid = np.array(picture.convert(mode)), np.tri(90, 120, dtype=bool)
    images.write(tmp_path / f"a{suffix}", Frame(image, valid=valid))
    saved = np.array(Image.open(tmp_path / f"a{suffix}").convert("RGBA"))
    assert (saved[..., 3] == 255 * valid).all()
    assert gap(saved[valid][:, :3], pixels.rgb(image)[valid]) == 0


@pytest.mark.parametrize("options", [{"ome": True}, {"imagej": True}])
def test_a_source_knows_its_axes(tmp_path, options):
    planes = np.arange(24, dtype=np.uint8).reshape(2, 4, 3, 1, 1) + np.zeros((8, 9), np.uint8)
    tifffile.imwrite(path := tmp_path / "a.tif", planes, metadata={"axes": "TZCYX"}, **options)
    source = FrameSource([path])
    assert source.axes == {path: {"T": 2, "Z": 4, "C": 3}}
    assert [lazy.read().pixels[0, 0] for lazy in source] == list(range(24))
    with pytest.raises(FusionError, match="2 T x 4 Z x 3 C"):
        source.check_one_axis()


def test_imagej_planes_after_a_single_page_are_frames(tmp_path):
    planes = np.random.default_rng(0).integers(0, 4096, (5, 40, 50), np.uint16)
    tifffile.imwrite(path := tmp_path / "a.tif", planes, imagej=True, truncate=True, byteorder=">")
    assert gap(np.array([lazy.read().pixels for lazy in FrameSource([path])]), planes) == 0


@pytest.mark.parametrize(("suffix", "side"), [(".webp", 16384), (".jpg", 65501)])
def test_a_picture_too_large_for_its_format_is_refused_as_such(tmp_path, suffix, side):
    images.write(tmp_path / f"fits{suffix}", np.zeros((2, side - 1), np.uint8))
    with pytest.raises(FusionError, match=f"{side} x 2 is too large for this format"):
        images.write(tmp_path / f"a{suffix}", np.zeros((2, side), np.uint8))


@pytest.mark.parametrize("suffix", formats.WRITTEN)
@pytest.mark.parametrize("maker", ["", images.RESULT, images.ALIGNED])
def test_a_file_names_its_maker_in_every_format(tmp_path, picture, suffix, maker):
    own = tags.Tags({"Exif.Image.Model": "camera"})
    images.write(path := tmp_path / f"a{suffix}", np.array(picture), own, maker)
    assert images.software(path) == maker
    assert psnr(np.array(Image.open(path)), np.array(picture)) > 35
