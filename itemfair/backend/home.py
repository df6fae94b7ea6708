"""PyTensor cannot be imported unless it can write a folder of its own, which by default is in the user's home."""

import atexit
import os
from pathlib import Path


def allow_for_read_only_home() -> None:
    """Give PyTensor a private temporary folder, if it would otherwise fail."""
    home, flags = Path(os.path.expanduser("~")), os.environ.get("PYTENSOR_FLAGS", "")  # noqa: PTH111 (never raises)
    if any(os.access(folder, os.W_OK) for folder in (home, home / ".pytensor")) or "compiledir" in flags:
        return
    if "PYTENSORRC" in os.environ or os.access(home / ".pytensorrc", os.R_OK):
        return
    import shutil
    import tempfile

    folder = tempfile.mkdtemp(prefix="itemfair-")
    atexit.register(shutil.rmtree, folder, ignore_errors=True)
    os.environ["PYTENSOR_FLAGS"] = f"base_compiledir={folder},{flags}".rstrip(",")
