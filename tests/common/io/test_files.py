import signal
import stat

import pytest

from common.io import files
from tests.support import finish, start


def test_an_interrupted_write_leaves_the_earlier_file_and_nothing_else(tmp_path):
    (earlier := tmp_path / "result.png").write_text("earlier")
    for path in (earlier, tmp_path / "new" / "folder" / "result.png"):
        with pytest.raises(KeyboardInterrupt), files.atomic(path) as draft:
            draft.write_text("half")
            raise KeyboardInterrupt
    assert [(x.name, x.read_text()) for x in tmp_path.iterdir()] == [("result.png", "earlier")]


@pytest.mark.parametrize("mode", [0o600, 0o444, 0o664])
def test_a_replaced_file_keeps_its_permissions(tmp_path, mode):
    (path := tmp_path / "result.png").touch()
    path.chmod(mode)
    with files.atomic(path) as draft:
        draft.write_text("new")
        assert stat.S_IMODE(draft.stat().st_mode) == 0o600
    assert (stat.S_IMODE(path.stat().st_mode), path.read_text()) == (mode, "new")


@pytest.mark.parametrize("number", [signal.SIGTERM, signal.SIGKILL])
def test_only_a_kill_leaves_a_draft_and_only_that_is_swept(tmp_path, stack_folder, number):
    (folder := tmp_path / "out").mkdir()
    mine = [folder / name for name in (".20240101.notes", ".deadbeef.png", ".hidden")]
    for path in mine:
        path.touch()
    signalled = f"import os; os.fsync = lambda _: os.kill(os.getpid(), {int(number)})"
    finish(start("msgan.fuse", stack_folder, "-o", folder / "a.png", before=signalled), -number)
    assert len(list(folder.iterdir())) == len(mine) + (number == signal.SIGKILL)
    files.sweep(folder)
    assert sorted(folder.iterdir()) == mine
