"""Results that are slow to make, kept on disk beside numba's compiled code."""

import json
from collections.abc import Callable
from contextlib import suppress
from typing import Any

from itemfair.backend.compiled import cache_folder
from itemfair.writing import atomic

_loaded: dict[str, Any] = {}


def cached_json(name: str, build: Callable[[], Any]) -> Any:
    """What `build` gives. A damaged copy is made again, and one that cannot be written is done without."""
    if name not in _loaded:
        path = (folder := cache_folder()) and folder / f"{name}.json"
        try:
            _loaded[name] = json.loads(path.read_bytes() if path else b"")
        except OSError, ValueError:
            text = json.dumps(build())
            _loaded[name] = json.loads(text)
            if path:
                with suppress(OSError), atomic(path) as draft:
                    draft.write_text(text)
    return _loaded[name]
