import shlex

import cv2
import numpy as np
import pytest

from common.io import images
from mjgan import Transform
from mjgan.registration import calibration, chessboard, points
from tests.support import need_field, refused, run

CALIBRATE = "mjgan.calibrate_rig"


def board_scene(corner, roll):
    """A wide photograph of a board of 7 x 5 squares, among things that have no symmetry."""
    squares = np.kron(np.indices((5, 7)).sum(0) % 2, np.ones((30, 30))) * 200 + 30
    board = np.pad(squares, 20, constant_values=230).astype(np.uint8)
    blots = cv2.GaussianBlur(np.random.default_rng(0).normal(0, 1, (600, 800)), (0, 0), 12)
    scene = np.where(blots > 0, 140, 90).astype(np.uint8)
    place = cv2.getRotationMatrix2D((125, 95), roll, 1)
    place[:, 2] += corner
    return cv2.warpAffine(board, place, (800, 600), scene, borderMode=cv2.BORDER_TRANSPARENT)


@pytest.mark.parametrize(
    ("matrix", "distortion"),
    [([[3, -0.1, 170], [0.1, 3, 110]], -0.15), ([[-3, 0, 640], [0, -3, 480]], 0)],
    ids=["barrel", "upside down"],
)
def test_a_chessboard_gives_the_rig(matrix, distortion):
    truth = Transform(np.array([*matrix, [0, 0, 1]], float), (160, 120), (800, 600), distortion)
    scenes = [board_scene((175, 130), 5), board_scene((380, 275), -8)]
    frames = [(255 - truth.pull(scene, truth.ir_size), scene) for scene in scenes]
    found = chessboard.calibrate(calibration.prepare(frames, "ir"))
    assert found.boards == 2 and found.miss < 0.6
    assert found.transform.distance(truth) < 0.006


def test_a_board_that_only_one_camera_sees_whole_is_not_used(street):
    scene = board_scene((300, 200), 0)
    for ir in (scene[150:450, 100:470], street[0]):
        assert chessboard.calibrate(calibration.prepare([(ir, scene)], "ir")) is None


def test_a_lepton_is_calibrated_from_its_chessboard(tmp_path):
    folder, rig = need_field("thermal/lepton"), tmp_path / "rig.json"
    done = run(CALIBRATE, f"--ir={folder / 'thermal'}", f"--visible={folder / 'zed'}", f"-o={rig}")
    assert "chessboard in 5 of 5" in done.stderr
    assert np.abs(Transform.load(rig).to_visible([60, 80]) - (591, 388)).max() < 10


def test_many_points_give_distortion_and_a_huddle_does_not():
    truth = Transform(
        np.array([[3, 0, 60], [0, 3, 40], [0, 0, 1.0]]), (320, 256), (1200, 900), -0.1
    )
    ir = np.mgrid[15:320:96, 15:256:112].reshape(2, -1).T
    fit = points.fit(np.hstack([ir, truth.to_visible(ir)]), truth.ir_size, truth.visible_size)
    assert fit.distortion == pytest.approx(-0.1, abs=0.003) and fit.distance(truth) < 0.001
    ir = ir / 4 + 100
    marked = np.hstack([ir, truth.to_visible(ir) + np.random.default_rng(0).normal(0, 5, ir.shape)])
    assert not points.fit(marked, truth.ir_size, truth.visible_size).distortion


@pytest.fixture
def strangers(tmp_path, street, cards):
    """The flags for frames that nothing can match. The photograph is too large to embed."""
    images.write(ir := tmp_path / "<b>$x 'ir'.png", street[0][:120, :120])
    images.write(visible := tmp_path / "visible.jpg", cv2.resize(cards[1], (3200, 2400)))
    return f"--ir={ir}", f"--visible={visible}"


def spot(page, side, point):
    """Where on the screen a frame's pixel is."""
    box = page.locator(f"#{side} img").bounding_box()
    size = {"ir": (120, 120), "visible": (3200, 2400)}[side]
    return (
        np.add(point, 0.5) / size * (box["width"], box["height"]) + (box["x"], box["y"])
    ).tolist()


def test_a_refusal_leads_through_the_page_to_a_transform(tmp_path, strangers, open_page):
    rig, written = tmp_path / "rig.json", tmp_path / "rig.points.html"
    refused(CALIBRATE, *strangers, f"--output={rig}", naming=[written, "--points"])
    assert not rig.exists()
    page = open_page(written)
    assert "<b>$x 'ir'.png" in page.inner_text("h1") and not page.locator("b").count()
    truth = Transform(np.array([[12, 0, 900], [0, 12, 500], [0, 0, 1.0]]), (120, 120), (3200, 2400))

    def click(side, point):
        page.mouse.click(*spot(page, side, point if side == "ir" else truth.to_visible(point)))

    click("ir", (30, 30)), click("visible", (90, 90))  # A wrong pair, deleted.
    page.keyboard.press("Delete")
    click("ir", (40, 80)), page.click("#undo")
    click("ir", (70, 20)), click("ir", (10, 10)), click("visible", (10, 10))  # One corrected.
    click("visible", (110, 12)), click("ir", (110, 12))
    click("ir", (12, 105)), click("visible", (40, 70))  # One dragged to its place.
    page.mouse.down()
    page.mouse.move(*spot(page, "visible", truth.to_visible((12, 105))), steps=2)
    page.mouse.up()
    assert page.is_disabled("#save") and "1 more" in page.inner_text("#status")
    page.locator("#visible input").fill("4")
    click("ir", (64, 66)), click("visible", (64, 66))
    click("ir", (100, 100))  # Half a pair is not saved.
    with page.expect_download() as saving:
        page.click("#save")
    saving.value.save_as(saved := tmp_path / saving.value.suggested_filename)
    marked = points.read(saved)
    assert np.abs(marked[:, :2] - [(10, 10), (110, 12), (12, 105), (64, 66)]).max() < 0.3
    words = shlex.split(page.inner_text("code"))
    assert words[0] == "mjgan-calibrate"
    run(CALIBRATE, *(word.replace("points.csv", str(saved)) for word in words[1:]))
    assert Transform.load(rig).distance(truth) < 0.005


def test_the_page_can_be_asked_for_and_replaces_only_its_own_kind(tmp_path, pair_files):
    flags = f"--ir={pair_files[0]}", f"--visible={pair_files[1]}", f"--page={tmp_path / 'p.html'}"
    for _ in range(2):
        assert run(CALIBRATE, *flags).stdout.strip() == str(tmp_path / "p.html")
    (tmp_path / "p.html").write_text("mine")
    refused(CALIBRATE, *flags, naming=["p.html"])
    assert (tmp_path / "p.html").read_text() == "mine"
