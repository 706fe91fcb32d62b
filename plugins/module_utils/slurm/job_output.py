"""Keep what a job has printed. Slurm truncates the files when it runs again, and no update can make it append."""

from __future__ import annotations

import contextlib
import os
import pwd
import re
import signal
import stat
import time
from pathlib import Path
from typing import Callable, Mapping, NamedTuple

from . import fields

COLUMNS = ("StdOut", "StdErr", "WorkDir", "UserID", "GroupID", "BatchHost", "ArrayJobID", "ArrayTaskID")

_FILE_SECONDS = 5
_CLOCK_SLACK = 60  # between a file server and the Slurm controller
_PLACEHOLDER = re.compile(r"%%|%([0-9]*)([AabJjNnstux])")


class OutputFile(NamedTuple):
    path: str
    aside: str | None  # where to move it; None when other tasks of the array write to it too
    rerun_pattern: str  # where the next run can write instead


def output_files(row: Mapping[str, str]) -> dict[str, OutputFile]:
    """The files behind StdOut and StdErr, from a row of squeue. Both streams may name the same one."""
    run = int(row["RestartCnt"]) + 1
    in_array = row["ArrayTaskID"].isdecimal()
    default = "slurm-%A_%a.out" if in_array else "slurm-%j.out"
    files = {}
    for stream in ("StdOut", "StdErr"):
        pattern = fields.optional(row[stream]) or fields.optional(row["StdOut"]) or default
        if pattern == f"{row['WorkDir']}/slurm-{row['JobID']}.out":  # how 22.05 shows the default, even of an array
            pattern = default
        path = str(Path(row["WorkDir"], expand_pattern(pattern, row)))
        if path.startswith("/dev/") and not path.startswith("/dev/shm/"):
            continue
        stem = re.sub(rf"\.run{run}$", "", pattern)
        if in_array and not {"a", "j", "J"} & {letter for _, letter in _PLACEHOLDER.findall(pattern)}:
            files[stream] = OutputFile(path, None, f"{stem}.{row['JobArrayID']}.run{run + 1}")
        else:
            files[stream] = OutputFile(path, f"{path}.run{run}" if stem == pattern else None, f"{stem}.run{run + 1}")
    return files


def expand_pattern(pattern: str, row: Mapping[str, str]) -> str:
    """Fill in a file name as slurmstepd does for a batch script."""
    if "\\" in pattern:  # any backslash turns the placeholders off
        return re.sub(r"\\(\\?)", r"\1", pattern)
    task = int(row["ArrayTaskID"]) if row["ArrayTaskID"].isdecimal() else 0xFFFFFFFE
    numbers = {"A": row["ArrayJobID"], "a": task, "b": task % 10, "J": row["JobID"], "j": row["JobID"], "n": 0, "t": 0}
    words = {"N": row["BatchHost"], "s": "batch", "u": row["UserName"], "x": row["Name"], None: "%"}

    def fill(match: re.Match[str]) -> str:
        width, letter = match.groups()
        return words[letter] if letter in words else str(numbers[letter]).zfill(min(int(width[:9] or 0), 10))

    return _PLACEHOLDER.sub(fill, pattern)


def set_aside(file: OutputFile, uid: int, gid: int, job_start: int) -> bool:
    """Rename the file, which the job can go on writing to. False if that cannot be done from this host."""

    def move(path: Path, aside: Path) -> bool:
        if not os.path.lexists(path):  # a run that was killed may have moved it already
            return _written_since(aside, job_start)
        if uid == 0 and path.parent.stat().st_uid != 0:
            return False
        return _written_since(path, job_start) and _rename(path, aside)

    return bool(file.aside) and _as_user(uid, gid, lambda: move(Path(file.path), Path(str(file.aside))))


def put_back(file: OutputFile, uid: int, gid: int) -> bool:
    return _as_user(uid, gid, lambda: _rename(Path(str(file.aside)), Path(file.path)))


def _written_since(path: Path, start: int) -> bool:
    """An older file only shares its name with the job's, which is then on a disk of the node."""
    status = path.lstat()
    return stat.S_ISREG(status.st_mode) and status.st_mtime >= start - _CLOCK_SLACK


def _rename(source: Path, target: Path) -> bool:
    if os.path.lexists(target):
        return False
    source.rename(target)
    return True


def _as_user(uid: int, gid: int, action: Callable[[], bool]) -> bool:
    """Act in a child with the user's rights alone. On a hung mount the child is killed and abandoned."""
    child = os.fork()
    if not child:
        done = False
        try:
            os.closerange(0, 1024)  # Ansible, and other threads, wait for as long as their pipes are open
            if os.geteuid() != uid:
                os.setgroups(_groups(uid, gid))
                os.setgid(gid)
                os.setuid(uid)
            done = action()
        finally:
            os._exit(0 if done else 1)
    deadline = time.monotonic() + _FILE_SECONDS
    while time.monotonic() < deadline:
        ended, status = os.waitpid(child, os.WNOHANG)
        if ended:
            return status == 0
        time.sleep(0.005)
    os.kill(child, signal.SIGKILL)
    return False


def _groups(uid: int, gid: int) -> list[int]:
    with contextlib.suppress(KeyError):
        return os.getgrouplist(pwd.getpwuid(uid).pw_name, gid)
    return [gid]
