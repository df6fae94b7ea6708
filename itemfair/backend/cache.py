"""Results that are slow to make, kept on disk beside numba's compiled code."""

import json
import os
from collections.abc import Callable
from contextlib import suppress
from pathlib import Path
from typing import Any

from itemfair.writing import atomic

_loaded: dict[str, Any] = {}


def cached_json(name: str, build: Callable[[], Any]) -> Any:
    """What `build` gives. A damaged copy is made again, and one that cannot be written is done without."""
    path = Path(os.environ.get("NUMBA_CACHE_DIR") or Path(__file__).with_name("__pycache__")) / f"{name}.json"
    if name not in _loaded:
        try:
            _loaded[name] = json.loads(path.read_bytes())
        except (OSError, ValueError):
            text = json.dumps(build())
            _loaded[name] = json.loads(text)
            with suppress(OSError), atomic(path) as draft:
                draft.write_text(text)
    return _loaded[name]
