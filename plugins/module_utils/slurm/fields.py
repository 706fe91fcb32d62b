"""Read the values that Slurm's programs print."""

from __future__ import annotations

import contextlib
import os
import re
import time
from datetime import datetime
from typing import Iterator

from ..errors import GpuopsError
from ..text import one_line

_UNSET = frozenset({"", "(null)", "N/A", "None", "NONE", "Unknown"})


def records(text: str, first_key: str) -> list[str]:
    """Split `scontrol show` output. Blank lines do not end a record: some versions print one inside it."""
    return re.split(rf"(?m)^(?={first_key}=)", text)[1:]


def pairs(record: str) -> dict[str, str]:
    """The `Key=word` pairs. The first of a key wins, because free text comes last and may imitate them."""
    return dict(reversed(re.findall(r"(?<!\S)(\w+)=(\S*)", record)))


def optional(value: str | None) -> str | None:
    return None if value in _UNSET else value


def items(value: str | None) -> tuple[str, ...]:
    return tuple(filter(None, (optional(value) or "").split(",")))


def timestamp(value: str | None) -> int | None:
    """Seconds since the epoch, as asked for, or the local time that Slurm prints when sudo drops the request."""
    if value is None or value in _UNSET:
        return None
    if value.isdecimal():
        return int(value)
    try:
        with _system_time_zone():
            return int(datetime.fromisoformat(value).timestamp())
    except ValueError:
        raise GpuopsError(
            f"Cannot read Slurm's time '{one_line(value, 40)}'. The command prefix must not set SLURM_TIME_FORMAT."
        ) from None


@contextlib.contextmanager
def _system_time_zone() -> Iterator[None]:
    """Slurm's programs run without the caller's TZ, so their times are read without it too."""
    own = os.environ.pop("TZ", None)
    time.tzset()
    try:
        yield
    finally:
        if own is not None:
            os.environ["TZ"] = own
            time.tzset()
