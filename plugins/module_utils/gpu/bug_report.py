"""Collect NVIDIA's bug report, from a driver that may hang it."""

from __future__ import annotations

import contextlib
from pathlib import Path
from typing import Any

from ..errors import GpuopsError
from ..process import DeadlineError, find_program, run
from . import run_directory

_PROGRAM = "nvidia-bug-report.sh"
_NAME = "nvidia-bug-report.log"
_LARGEST_BYTES = 100 * 2**20  # it travels through the controller's memory


def require() -> None:
    if not find_program(_PROGRAM):
        raise GpuopsError(f"{_PROGRAM} is not installed")


def collect(timeout: float) -> dict[str, Any]:
    """A report that was cut short is kept: NVIDIA asks for the partial file."""
    plain = run_directory.DIRECTORY / _NAME
    candidates = (Path(f"{plain}.gz"), plain)  # the script compresses only where gzip exists
    for path in candidates:
        path.unlink(missing_ok=True)
    complete = False
    with contextlib.suppress(DeadlineError):
        complete = run([_PROGRAM, "--safe-mode", "--output-file", str(plain)], timeout).status == 0
    written = next((path for path in candidates if path.exists()), None)
    if written is None:
        raise GpuopsError(f"{_PROGRAM} wrote nothing")
    if written.stat().st_size > _LARGEST_BYTES:
        raise GpuopsError(f"{written} on the node is over {_LARGEST_BYTES // 2**20} MiB. Copy it by hand")
    return {"path": str(written), "complete": complete}
