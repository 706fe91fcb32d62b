"""Let a long step go on without its caller, so that one node's wait does not hold up a play."""

from __future__ import annotations

import fcntl
import hashlib
import json
import os
import time
from typing import Any, Callable, NoReturn

from ..errors import GpuopsError
from . import run_directory
from .child import detach

_POLL_SECONDS = 0.005
# A result that nobody has come for in this time was asked for by a run that is gone.
_KEEP_SECONDS = 600


def attend(identity: object, work: Callable[[], dict[str, Any]], patience: float) -> tuple[dict[str, Any] | None, bool]:
    """Start the work unless the same is under way. Returns its result, or None for now, and whether we started it.

    The worker holds a lock on the file that it writes its result to, so a dead worker is never waited for.
    It can import nothing: Ansible deletes a module's code when the module returns.
    """
    run_directory.DIRECTORY.mkdir(mode=0o700, exist_ok=True)
    path = run_directory.DIRECTORY / f"detached-{hashlib.sha256(repr(identity).encode()).hexdigest()[:16]}.json"
    deadline, pause, started = time.monotonic() + patience, _POLL_SECONDS, False
    while True:
        with path.open("a+b") as file:
            if run_directory.try_lock(file.fileno(), fcntl.LOCK_EX):
                is_recent = time.time() - os.fstat(file.fileno()).st_mtime < _KEEP_SECONDS
                file.seek(0)
                answer = file.read()
                file.truncate(0)
                if is_recent and answer.endswith(b"\n"):
                    return _unpack(answer), started
                started = True
                if os.fork() == 0:
                    _serve(work, file.fileno())
        if time.monotonic() >= deadline:
            return None, started
        time.sleep(pause)
        pause = min(pause * 1.2, 0.25)


def _serve(work: Callable[[], dict[str, Any]], descriptor: int) -> NoReturn:
    try:
        detach(keep=descriptor)
        try:
            answer: dict[str, Any] = {"result": work()}
        except Exception as error:
            answer = {"error": str(error) or type(error).__name__}
        with os.fdopen(descriptor, "ab") as file:
            file.write(json.dumps(answer).encode() + b"\n")
    finally:
        os._exit(0)


def _unpack(text: bytes) -> dict[str, Any]:
    answer = json.loads(text)
    if "error" in answer:
        raise GpuopsError(answer["error"])
    return dict(answer["result"])
