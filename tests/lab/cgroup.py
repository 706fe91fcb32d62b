"""Every process of a lab lives under one cgroup, which is how it is found and how it is ended.

Mounts and networks exist only in those processes' namespaces, so they end with them.
"""

import contextlib
import os
import signal
from pathlib import Path

from .host import SCRIPTS, LabError, wait_until

_MOUNT = Path("/sys/fs/cgroup")


def _hierarchies() -> list[Path]:
    """Those in which systemd keeps track of processes: one on a cgroup v2 host, two on a hybrid one."""
    candidates = (_MOUNT, _MOUNT / "unified", _MOUNT / "systemd")
    found = [path for path in candidates if (path / "cgroup.procs").exists() and os.access(path, os.W_OK)]
    if not found:
        raise LabError(f"The lab cannot run here: it needs a writable cgroup hierarchy under {_MOUNT}.")
    return found


class Cgroup:
    def __init__(self, path: str) -> None:
        self._path = path

    def child(self, name: str) -> "Cgroup":
        return Cgroup(f"{self._path}/{name}")

    def launcher(self) -> list[str]:
        """Create the cgroup, and return the words that start a command inside it."""
        for directory in self._directories():
            directory.mkdir(parents=True, exist_ok=True)
        return [str(SCRIPTS / "in-cgroup"), *map(str, self._directories()), "--"]

    def pids(self) -> list[int]:
        pids: set[int] = set()
        for directory in self._tree():
            with contextlib.suppress(OSError):  # a node's systemd removes cgroups as it goes
                pids.update(map(int, (directory / "cgroup.procs").read_text().split()))
        return sorted(pids - {0})  # 0 stands for a process outside our PID namespace

    def destroy(self) -> None:
        if os.getpid() in self.pids():
            raise LabError("A lab cannot be taken down from inside its own `lab exec`.")
        try:
            wait_until(self._kill_and_remove, interval=0.01)
        except TimeoutError:
            raise LabError(f"Processes of cgroup {self._path} outlive SIGKILL: {self.pids()}") from None

    def _kill_and_remove(self) -> bool:
        for pid in self.pids():
            with contextlib.suppress(ProcessLookupError):
                os.kill(pid, signal.SIGKILL)
        for directory in self._tree():
            with contextlib.suppress(OSError):  # busy until its last process has gone
                directory.rmdir()
        return not self._tree()

    def _directories(self) -> list[Path]:
        return [hierarchy / self._path for hierarchy in _hierarchies()]

    def _tree(self) -> list[Path]:
        """Children come before their parents."""
        return [Path(path) for top in self._directories() for path, _, _ in os.walk(top, topdown=False)]
