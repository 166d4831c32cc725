import json

import numpy as np
import pytest

from common.errors import FusionError
from common.io import formats, images, video_writing
from common.io.video import Video
from tests.support import ffmpeg, gap, program, psnr, read_video, write_video

PATTERN = "-f", "lavfi", "-i", "testsrc2=size=160x120:rate=30:duration=2"
H264 = "-c:v", "libx264", "-pix_fmt", "yuv420p", "-g", "30"


def probe(path, *options):
    shown = program("ffprobe", "-v", "error", "-of", "json", "-show_streams", *options, path)
    return json.loads(shown)["streams"]


@pytest.fixture(scope="module")
def clip(tmp_path_factory):
    path = tmp_path_factory.mktemp("clip") / "clip.mp4"
    ffmpeg(*PATTERN, *H264, "-movflags", "+faststart", path)
    return path


@pytest.mark.parametrize(
    ("name", "before", "after"),
    [
        ("trimmed.mp4", ["-ss", "1.2"], []),
        ("ended early.mp4", [], ["-t", "0.9"]),
        ("long sound.mkv", ["-f", "lavfi", "-i", "sine=d=5"], []),
        ("long sound.avi", ["-f", "lavfi", "-i", "sine=d=5"], []),
        ("fragments.mp4", [], ["-movflags", "frag_keyframe+empty_moov"]),
        ("streamed.mkv", [], ["-live", "1"]),
        ("streamed.avi", [], ["-seekable", "0"]),
        ("late start.mkv", [], ["-output_ts_offset", "10"]),
        ("broadcast.ts", [], []),
    ],
)
def test_a_whole_video_is_read_to_its_true_end(tmp_path, clip, name, before, after):
    ffmpeg(*before, "-i", clip, "-c:v", "copy", *after, tmp_path / name)
    (stream,) = probe(tmp_path / name, "-count_frames", "-select_streams", "v")
    times = [frame.time for frame in read_video(tmp_path / name)]
    assert len(times) == int(stream["nb_read_frames"])
    assert times[:20] == pytest.approx(np.arange(20) / 30, abs=0.002)


@pytest.mark.parametrize(
    ("name", "codec"),
    [
        ("a.mpg", "mpeg2video"),
        ("a.wmv", "wmv2"),
        ("a.mts", "libx264"),
        ("a.mov", "prores"),
        ("a.avi", "mpeg4"),
    ],
)
def test_other_codecs_are_read_whole(tmp_path, name, codec):
    ffmpeg(*PATTERN, "-f", "lavfi", "-i", "sine=d=3", "-c:v", codec, tmp_path / name)
    assert len(read_video(tmp_path / name)) == 60


@pytest.mark.parametrize("suffix", [".ts", ".mkv"])
def test_a_cut_between_key_frames_begins_at_the_next(tmp_path, clip, suffix):
    ffmpeg("-i", clip, "-ss", "0.5", "-c", "copy", "-copyinkf", path := tmp_path / f"cut{suffix}")
    frames = read_video(path)
    assert len(frames) == 30 and gap(frames[0].pixels, read_video(clip)[30].pixels) == 0


@pytest.mark.parametrize("suffix", [".mp4", ".mkv", ".avi", ".webm"])
@pytest.mark.parametrize("kept", [0.3, 0.8])
def test_a_truncated_video_is_refused(tmp_path, suffix, kept):
    codec = ["-c:v", "libvpx", "-deadline", "realtime"] if suffix == ".webm" else H264
    ffmpeg(*PATTERN, *codec, "-movflags", "+faststart", path := tmp_path / f"cut{suffix}")
    path.write_bytes(path.read_bytes()[: int(kept * path.stat().st_size)])
    with pytest.raises(FusionError, match="truncated"):
        read_video(path)


def test_sixteen_bit_grey_is_read_exactly(tmp_path, street):
    images.write(tmp_path / "a.png", street[0])
    ffmpeg("-i", tmp_path / "a.png", "-c:v", "ffv1", "-pix_fmt", "gray16le", tmp_path / "a.mkv")
    np.testing.assert_array_equal(read_video(tmp_path / "a.mkv")[0].pixels, street[0], strict=True)


def test_a_turned_video_is_upright_and_in_its_tagged_colours(tmp_path, clip):
    tagged, turned = tmp_path / "tagged.mp4", tmp_path / "turned.mp4"
    ffmpeg("-i", clip, "-vf", "scale=out_color_matrix=bt709", "-colorspace", "bt709", *H264, tagged)
    data = bytearray(tagged.read_bytes())
    matrix = data.rindex(b"tkhd") + 44
    data[matrix : matrix + 20] = (np.array([0, 1, 0, -1, 0]) << 16).astype(">i4").tobytes()
    turned.write_bytes(data)
    ffmpeg("-i", turned, "-frames:v", "1", tmp_path / "first.png")
    assert psnr(read_video(turned)[0].pixels, images.read(tmp_path / "first.png")) > 35
    assert read_video(turned)[0].pixels.shape == (160, 120, 3)


@pytest.mark.parametrize("suffix", formats.WRITTEN_VIDEO)
def test_another_reader_sees_the_colours_that_were_written(tmp_path, suffix):
    colours = np.uint8([[(220, 30, 40), (20, 200, 60), (40, 50, 230), (128, 128, 128)]])
    bars = colours.repeat(32, 0).repeat(32, 1)
    write_video(tmp_path / f"a{suffix}", [bars] * 5, 9)
    shown = ffmpeg("-i", tmp_path / f"a{suffix}", "-f", "rawvideo", "-pix_fmt", "rgb24", "-")
    frames = np.frombuffer(shown, np.uint8).reshape(5, *bars.shape)
    assert gap(frames[-1, 16::32, 16::32], colours) <= (0 if suffix == ".mkv" else 4)
    assert probe(tmp_path / f"a{suffix}")[0]["r_frame_rate"] == "9/1"


@pytest.mark.parametrize("suffix", [".mp4", ".mkv", ".avi"])
@pytest.mark.parametrize(
    ("source", "codec"), [("a.mp4", "aac"), ("a.mov", "pcm_s16le"), ("a.ts", "ac3")]
)
def test_sound_stays_in_step_and_ends_with_the_picture(tmp_path, clip, source, codec, suffix):
    beep = "-f", "lavfi", "-i", "aevalsrc='sin(2000*t)*gte(t,1)':d=5"
    ffmpeg("-i", clip, *beep, "-c:v", "copy", "-c:a", codec, tmp_path / source)
    result = tmp_path / f"out{suffix}"
    video_writing.write(result, read_video(tmp_path / source), 30, Video(tmp_path / source))
    heard = np.frombuffer(ffmpeg("-i", result, "-ac", "1", "-ar", "1000", "-f", "s16le", "-"), "i2")
    assert np.argmax(np.abs(heard) > 3000) == pytest.approx(1000, abs=40)
    assert len(heard) == pytest.approx(2000, abs=100)


def test_an_mp4_is_what_browsers_play(tmp_path, street):
    write_video(path := tmp_path / "a.mp4", [street[1][:99, :101]] * 3)
    (stream,) = probe(path)
    assert (stream["codec_name"], stream["pix_fmt"], stream["color_range"]) == (
        "h264",
        "yuv420p",
        "tv",
    )
    assert {stream[f"color_{x}"] for x in ("space", "transfer", "primaries")} == {"bt709"}
    assert path.read_bytes().index(b"moov") < path.read_bytes().index(b"mdat")
