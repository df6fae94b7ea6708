"""The compile cache may be damaged, full or out of reach, and the function still works."""

import errno
import resource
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
