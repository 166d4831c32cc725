import numpy as np
import pytest

import mjgan
from common.frame import Frame
from common.io import images, video_writing
from mjgan.sources import Footage
from tests.support import ffmpeg, program, psnr, read_video, refused, run, write_video

FUSE = "mjgan.fuse"


def flags(ir, visible, output):
    return f"--ir={ir}", f"--visible={visible}", f"--output={output}"


def numbered(count):
    return [np.full((32, 32), number, np.uint8) for number in range(count)]


def numbers(footage):
    return [tuple(frame.pixels.flat[0] for frame in pair) for pair in footage.pairs()]


def test_videos_are_paired_by_time_until_the_shorter_ends(tmp_path):
    write_video(ir := tmp_path / "ir.mkv", numbered(4), 10)
    write_video(visible := tmp_path / "visible.mkv", numbered(20), 30)
    assert numbers(Footage(ir, visible)) == [(n // 3, n) for n in range(12)]
    assert numbers(Footage(visible, ir)) == [(3 * n, n) for n in range(4)]


def test_a_variable_rate_is_followed_and_kept(tmp_path):
    ir, visible, output = (tmp_path / x for x in ("ir.mkv", "visible.mkv", "out.mp4"))
    write_video(ir, numbered(40))
    kept = [*range(10), *range(12, 40, 3)]
    video_writing.write(visible, [Frame(numbered(40)[n], time=n / 30) for n in kept], 30)
    assert numbers(Footage(ir, visible)) == [(n, n) for n in kept]
    run(FUSE, *flags(ir, visible, output))
    times = program("ffprobe", "-show_entries", "packet=pts_time", "-of", "csv=p=0", output)
    assert sorted(map(float, times.split())) == pytest.approx(np.divide(kept, 30), abs=0.002)


def test_a_sequence_beside_a_video_needs_its_rate_or_as_many_frames(tmp_path):
    for number, image in enumerate(numbered(9)):
        images.write(tmp_path / "nine" / f"{number}.png", image)
    write_video(clip := tmp_path / "clip.mkv", numbered(30))
    assert numbers(Footage(tmp_path / "nine", clip, 9)) == [(9 * n // 30, n) for n in range(30)]
    refused(FUSE, *flags(tmp_path / "nine", clip, tmp_path / "out.mkv"), naming=["--fps"])
    write_video(clip, numbered(9), 25)
    assert numbers(Footage(tmp_path / "nine", clip)) == [(n, n) for n in range(9)]


def test_raw_thermal_video_is_fused_with_the_visible_clips_sound(tmp_path, pair_files, street):
    ir, visible, output = (tmp_path / x for x in ("ir.mkv", "visible.mkv", "out.mp4"))
    still = "-loop", "1", "-t", "0.2", "-i"
    ffmpeg(*still, pair_files[0], "-c:v", "ffv1", "-pix_fmt", "gray16le", ir)
    ffmpeg(*still, pair_files[1], "-f", "lavfi", "-i", "sine=d=1", "-c:v", "ffv1", visible)
    run(FUSE, *flags(ir, visible, output), f"--report={tmp_path / 'page.html'}")
    fused = read_video(output)
    assert len(fused) == 5 and psnr(fused[-1].pixels, mjgan.fuse_pair(*street)) > 32
    codecs = program("ffprobe", "-show_entries", "stream=codec_name", "-of", "csv=p=0", output)
    assert codecs.split() == [b"h264", b"aac"]

    visible.write_bytes(visible.read_bytes()[: visible.stat().st_size // 2])
    refused(FUSE, *flags(ir, visible, output), "--overwrite", naming=[visible, "truncated"])
    assert len(read_video(output)) == 5


def test_frame_sequences_make_a_video(tmp_path, street):
    for index in range(4):
        images.write(tmp_path / "ir" / f"t{index}.tif", street[0])
        images.write(tmp_path / "visible" / f"v{index}.png", street[1])
    run(FUSE, *flags(tmp_path / "ir", tmp_path / "visible", tmp_path / "out.mkv"), "--fps=9")
    fused = read_video(tmp_path / "out.mkv")
    assert [frame.time for frame in fused] == pytest.approx(np.arange(4) / 9, abs=0.001)
    assert (fused[0].pixels == mjgan.fuse_pair(*street)).all()
