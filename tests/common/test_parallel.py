"""Work on threads."""

from common import parallel


def test_work_ahead_is_ordered_and_bounded():
    taken = []
    results = parallel.ordered_map(lambda x: x * x, (taken.append(x) or x for x in range(50)), 2)
    assert next(results) == 0
    assert len(taken) == 3
    assert list(results) == [x * x for x in range(1, 50)]
