import os
import sys

import pytest

import common
import msgan
from common.cli import entry, options
from common.io import images
from mjgan.fuse import Options
from tests.support import psnr, run


def test_flags_may_be_spelt_as_people_expect(monkeypatch):
    monkeypatch.setenv("HOME", "/home/someone")
    words = ["-o", "~/out.png", "--no-align", "--ir-range=1,2", "--ir=~x.png", "--visible=~/a/"]
    assert options.parse(Options, words)[0] == Options(
        output="/home/someone/out.png",
        align=False,
        ir_range="1,2",
        ir="~x.png",
        visible="/home/someone/a/",
    )


@pytest.mark.parametrize("command", ["mjgan.fuse", "msgan.fuse", "common.score"])
def test_the_version_is_printed(command):
    assert run(command, "--version").stdout == f"image-fusion {common.__version__}\n"


@pytest.mark.parametrize("encoding", ["utf-8", "cp1252"])
def test_any_name_can_be_read_written_and_printed(tmp_path, stack_folder, cards, encoding):
    folder = stack_folder.rename(tmp_path / os.fsdecode(b"caf\xe9"))
    output, report = folder / "写真.jpg", f"--report={folder / 'page.html'}"
    (folder / "0.png").rename(folder / os.fsdecode(b"0\xff.png"))
    done = run(
        "msgan.fuse", folder, "-o", output, report, environment={"PYTHONIOENCODING": encoding}
    )
    name = output.name if encoding == "utf-8" else "\\u5199\\u771f.jpg"
    assert done.stdout == f"{folder / name}\n"
    assert psnr(images.read(output), msgan.fuse_stack(cards[0])) > 35


def test_muting_ends_with_the_block(capfd):
    before = sys.stderr
    with entry.muted():
        os.write(2, b"native")
        print("ours", file=sys.stderr)
    os.write(2, b"later")
    assert sys.stderr is before and capfd.readouterr().err == "ours\nlater"
