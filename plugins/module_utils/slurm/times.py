"""Read the durations and times that people write."""

from __future__ import annotations

import re

from ..errors import GpuopsError
from ..text import one_line
from . import fields

INFINITE_MINUTES = 365 * 24 * 60  # what Slurm makes of an infinite reservation

_SECONDS = {"second": 1, "minute": 60, "hour": 3600, "day": 86400, "week": 604800}
_RELATIVE = re.compile(rf"now(?:\+([0-9]{{1,9}})(?:({'|'.join(_SECONDS)})s?)?)?")
_ABSOLUTE = re.compile(r"\d{4}-\d\d-\d\d([T ]\d\d:\d\d(:\d\d)?(Z|[+-]\d\d:\d\d)?)?|\d{10}", re.ASCII)
_DURATION = re.compile(r"(?:([0-9]{1,5})-)?([0-9]{1,8}(?::[0-9]{1,8}){0,2})")


def duration_minutes(text: str) -> int:
    """Slurm's forms, rounded up to whole minutes as Slurm does."""
    if text.lower() in ("infinite", "unlimited"):
        return INFINITE_MINUTES
    seconds = 0
    if match := _DURATION.fullmatch(text):
        parts = [int(part) for part in match[2].split(":")]
        units = (3600, 60, 1) if match[1] or len(parts) == 3 else (60, 1)
        seconds = int(match[1] or 0) * 86400 + sum(part * unit for part, unit in zip(parts, units))
    if not 0 < seconds <= 50 * INFINITE_MINUTES * 60:
        raise GpuopsError(
            f"Invalid duration '{one_line(text, 40)}': use minutes, HH:MM:SS, DAYS-HH:MM:SS or infinite, "
            "from 1 minute to 50 years"
        )
    return -(-seconds // 60)


def seconds_from_now(text: str) -> int | None:
    """None unless the text is `now` or like `now+2hours`."""
    match = _RELATIVE.fullmatch(text.lower())
    return int(match[1] or 0) * _SECONDS[match[2] or "second"] if match else None


def moment(text: str, option: str) -> int:
    """Seconds since the epoch. Without an offset, the time is in this host's zone."""
    try:
        if _ABSOLUTE.fullmatch(text) and (seconds := fields.timestamp(text.replace("Z", "+00:00"))):
            return seconds
    except (GpuopsError, OverflowError):
        pass
    raise GpuopsError(f"Invalid {option} '{one_line(text, 40)}': write it like 2030-01-31T18:00 or 2030-01-31T18:00Z")
