import functools
import hashlib
import http.server
import threading
import types

import numpy as np
import pytest

from common.data import datasets
from common.errors import FusionError
from common.io import images
from tests.support import need_data


class Unsteady(http.server.SimpleHTTPRequestHandler):
    """Meets each request with the next of the server's faults, while any are left."""

    def do_GET(self):
        fault = self.server.faults.pop(0) if self.server.faults else None
        if fault is None:
            super().do_GET()
        elif fault == "half":
            self.send_response(200)
            self.send_header("Content-Length", "6")
            self.end_headers()
            self.wfile.write(b"pix")
        elif fault != "silence":
            self.send_response(fault[0])
            self.send_header("Retry-After", fault[1])
            self.end_headers()


@pytest.fixture
def pauses(monkeypatch):
    taken = []
    monkeypatch.setattr(datasets, "time", types.SimpleNamespace(sleep=taken.append))
    return taken


@pytest.fixture
def server(tmp_path, monkeypatch, pauses):
    """A loopback origin with one file, which the set `toy` names."""
    served = tmp_path / "served" / "owner" / "repo" / "abc" / "a b.png"
    served.parent.mkdir(parents=True)
    served.write_bytes(b"pixels")
    handler = functools.partial(Unsteady, directory=tmp_path / "served")
    row = {"id": "1", "role": "a", "split": "test", "scene": "s", "path": "toy/1.png"}
    row |= {"repo": "owner/repo", "commit": "abc", "upstream_path": "a b.png"}
    row["sha256"] = hashlib.sha256(b"pixels").hexdigest()
    with http.server.HTTPServer(("127.0.0.1", 0), handler) as running:
        threading.Thread(target=running.serve_forever, args=[0.01], daemon=True).start()
        monkeypatch.setattr(datasets, "ORIGIN", f"http://127.0.0.1:{running.server_port}")
        monkeypatch.setattr(datasets, "manifest", lambda: {"toy": [row]})
        monkeypatch.setenv("FUSION_DATA_DIR", str(tmp_path / "data"))
        monkeypatch.setenv("no_proxy", "127.0.0.1")
        running.file, running.faults = served, []
        yield running
        running.shutdown()


def unplug(server):
    server.shutdown()
    server.server_close()


def test_a_file_is_downloaded_once(server):
    (sample,) = datasets.load("toy", "test", ["a"])
    assert sample.paths["a"].read_bytes() == b"pixels"
    unplug(server)
    assert datasets.load("toy", "test", ["a"]) == [sample]


def test_a_wrong_hash_is_refused_and_not_kept(server):
    server.file.write_bytes(b"other")
    with pytest.raises(FusionError, match=r"1\.png.*SHA-256"):
        datasets.load("toy", "test", ["a"])
    assert not datasets.is_present("toy")


def test_no_network_names_the_file_and_the_way_out(server):
    unplug(server)
    with pytest.raises(FusionError, match=r"1\.png.*FUSION_DATA_DIR"):
        datasets.load("toy", "test", ["a"])


@pytest.mark.parametrize(
    ("faults", "expected"),
    [
        (["silence", "half"], [1, 2]),
        ([(429, "7"), (503, "soon"), (429, "0"), (429, "3600")], [7, 2, 4, 60]),
    ],
)
def test_a_fault_that_passes_is_waited_out(server, pauses, faults, expected):
    server.faults += faults
    (sample,) = datasets.load("toy", "test", ["a"])
    assert sample.paths["a"].read_bytes() == b"pixels" and pauses == expected


@pytest.mark.parametrize(
    ("faults", "status"),
    [([(429, "1")] * 5, "429 Too Many Requests"), (["half"] * 5, "dropped"), ([(404, "")], "404")],
)
def test_a_fault_that_lasts_gives_its_status_and_a_rerun_resumes(server, faults, status):
    server.faults += faults
    with pytest.raises(FusionError, match=rf"1\.png.*\(.*{status}.*\); a rerun resumes"):
        datasets.load("toy", "test", ["a"])
    assert not list((datasets.data_dir() / "toy").iterdir())
    assert datasets.load("toy", "test", ["a"])[0].paths["a"].read_bytes() == b"pixels"


def test_a_folder_is_paired_by_name(tmp_path):
    for name in ("ir/2.png", "ir/10.png", "visible/2.JPG", "visible/10.tif"):
        images.write(tmp_path / name, np.zeros((4, 4), np.uint8))
    samples = datasets.load(str(tmp_path), "train", ["ir", "vis"])
    assert [sample.paths["vis"].name for sample in samples] == ["2.JPG", "10.tif"]
    (tmp_path / "visible/10.tif").unlink()
    with pytest.raises(FusionError, match=r"10\.png: has no partner"):
        datasets.load(str(tmp_path), "train", ["ir", "vis"])


@pytest.mark.parametrize(
    ("name", "roles"),
    [("tno", ["ir"]), ("roadscene", ["ir"]), ("msrs_night", ["ir"]), ("segmentation", ["mask"])],
)
def test_no_scene_is_in_two_splits(name, roles):
    need_data(name)
    splits = [*datasets.train_and_validation([name], roles), datasets.load(name, "test", roles)]
    scenes = [{sample.scene for sample in split} for split in splits]
    assert all(scenes)
    assert len(set.union(*scenes)) == sum(map(len, scenes))
