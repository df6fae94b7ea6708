"""The compile cache may be damaged, full or out of reach, and the function still works."""

import errno
import os
import resource
import subprocess
import sys
from contextlib import contextmanager

import numba
import pytest
from numba.core import caching

from itemfair.backend.compiled import cache_folder, cached_cfunc


def doubled(x):
    return 2 * x


def compile_it():
    function = cached_cfunc("float64(float64)")(doubled)
    assert function.ctypes(1.5) == 3
    return function


@pytest.fixture(autouse=True)
def own_cache(tmp_path, monkeypatch):
    monkeypatch.setattr(numba.config, "CACHE_DIR", str(tmp_path))


@contextmanager
def full_disk():
    before = resource.getrlimit(resource.RLIMIT_FSIZE)
    resource.setrlimit(resource.RLIMIT_FSIZE, (100, before[1]))
    try:
        yield
    finally:
        resource.setrlimit(resource.RLIMIT_FSIZE, before)


@pytest.mark.parametrize("pattern", ["*.nbi", "*.nbc"])
def test_a_truncated_cache_is_made_again(tmp_path, pattern):
    compile_it()
    (path,) = tmp_path.rglob(pattern)
    path.write_bytes(path.read_bytes()[:40])
    assert [compile_it().cache_hits, compile_it().cache_hits] == [0, 1]


def test_a_full_disk_costs_only_the_cache(tmp_path):
    with full_disk():
        compile_it()
    assert not [path for path in tmp_path.rglob("*") if path.is_file()]


def test_with_nowhere_to_write_it_compiles_each_time(monkeypatch):
    def refuse(**_):
        raise OSError(errno.EROFS, "Read-only file system")

    assert cache_folder() is not None
    monkeypatch.setattr(caching.tempfile, "TemporaryFile", refuse)
    assert compile_it().cache_hits == 0 and cache_folder() is None


def test_pytensor_loads_with_a_home_that_cannot_be_written_and_leaves_nothing(tmp_path):
    (tmp_path / "file").touch()  # no folder can be made under a file, whoever asks
    environment = {name: value for name, value in os.environ.items() if not name.startswith("PYTENSOR")}
    environment |= {"HOME": str(tmp_path / "file" / "home"), "TMPDIR": str(tmp_path)}
    script = "import itemfair, pytensor; pytensor.config.compiledir"
    subprocess.run([sys.executable, "-c", script], env=environment, check=True)
    assert [path.name for path in tmp_path.iterdir()] == ["file"]
