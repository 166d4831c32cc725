import tempfile

import numpy as np
import pytest

from msgan import spool


@pytest.mark.parametrize("folder", ["", "missing"])
def test_arrays_come_back_whole_with_or_without_a_temporary_folder(tmp_path, monkeypatch, folder):
    monkeypatch.setattr(spool, "IN_MEMORY", 1000)
    monkeypatch.setattr(tempfile, "tempdir", str(tmp_path / folder))
    values, kept = np.random.default_rng(0).random((20, 9, 3)), spool.Spool()
    arrays = [values[:2], values.T, values > 0.5, (values * 999).astype(np.uint16)]
    readers = [kept.put(array) for array in arrays]
    for array, read in reversed([*zip(arrays, readers, strict=True)]):
        assert read().dtype == array.dtype and np.array_equal(read(), array)
    assert not list(tmp_path.iterdir())
