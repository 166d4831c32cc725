"""Work on threads."""

import subprocess
import sys

from common import parallel
from tests.support import ROOT


def test_work_ahead_is_ordered_and_bounded():
    taken = []
    results = parallel.ordered_map(lambda x: x * x, (taken.append(x) or x for x in range(50)), 2)
    assert next(results) == 0
    assert len(taken) == 3
    assert list(results) == [x * x for x in range(1, 50)]


def test_a_process_that_dies_with_a_bar_says_nothing():
    script = "import os, common.parallel as p; list(p.progress([1], 'job')); os._exit(0)"
    done = subprocess.run([sys.executable, "-c", script], cwd=ROOT, capture_output=True, check=True)
    assert not done.stderr
