"""Compiled C functions, cached on disk in a way that can never cost a run."""

from collections.abc import Callable
from contextlib import suppress
from pathlib import Path
from typing import Any

from numba import njit
from numba.core.caching import FunctionCache
from numba.core.ccallback import CFunc
from numba.core.sigutils import normalize_signature


class _ForgivingCache(FunctionCache):
    """numba's own cache raises on every run once a file is cut short, and on a full disk."""

    def load_overload(self, sig: Any, target_context: Any) -> Any:
        try:
            return super().load_overload(sig, target_context)
        except Exception:  # unpickling raises nearly anything
            with suppress(OSError):
                self.flush()
            return None

    def save_overload(self, sig: Any, data: Any) -> None:
        with suppress(Exception):
            super().save_overload(sig, data)


def cached_cfunc(signature: Any, **options: Any) -> Callable[[Callable[..., Any]], CFunc]:
    """``numba.cfunc(signature, cache=True)``, but a damaged cache is made again, and an unwritable one done without."""

    def compiled(function: Callable[..., Any]) -> CFunc:
        result: Any = CFunc(function, normalize_signature(signature), locals={}, options=options)
        with suppress(RuntimeError):  # numba found no folder that it can write
            result._cache = _ForgivingCache(function)
        result.compile()
        return result

    return compiled


def cache_folder() -> Path | None:
    """Where numba keeps this package's code: NUMBA_CACHE_DIR, the install or the user's cache, if any is writable."""
    with suppress(RuntimeError):
        return Path(FunctionCache(cache_folder).cache_path)
    return None


def cached_njit(**options: Any) -> Callable[[Callable[..., Any]], Any]:
    """``numba.njit(cache=True)``, with the same forgiving cache."""

    def compiled(function: Callable[..., Any]) -> Any:
        result = njit(**options)(function)
        with suppress(RuntimeError):
            result._cache = _ForgivingCache(function)
        return result

    return compiled
