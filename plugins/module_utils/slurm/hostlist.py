"""Slurm's notation for many names: `node[08-10,12],r[1-2]n[1-2]`."""

from __future__ import annotations

import itertools
import re

from ..errors import GpuopsError
from ..text import one_line

MAX_NAMES = 100_000

_EXPRESSION = re.compile(r"(?:[^\[\],\s]|\[[^\[\]]*\])+")
_RANGE = re.compile(r"([0-9]{1,18})(?:-([0-9]{1,18}))?")


def expand(hostlist: str) -> list[str]:
    """The names in the order written. Zero padding is kept, and several brackets multiply."""
    if _EXPRESSION.sub("", hostlist).replace(",", "").strip():
        raise _invalid(hostlist, "its brackets do not pair")
    names: list[str] = []
    for expression in _EXPRESSION.findall(hostlist):
        room = MAX_NAMES - len(names)
        choices = []
        for position, part in enumerate(re.split(r"[\[\]]", expression)):
            choices.append(_numbers(part, room, hostlist) if position % 2 else [part])
            room //= len(choices[-1])
        if room < 1:
            raise _too_many(hostlist)
        names += map("".join, itertools.product(*choices))
    return names


def _numbers(ranges: str, room: int, hostlist: str) -> list[str]:
    numbers: list[str] = []
    for item in ranges.split(","):
        match = _RANGE.fullmatch(item)
        if not match or int(match[2] or match[1]) < int(match[1]):
            raise _invalid(hostlist, f"'{one_line(item, 40)}' is not a number or a rising range")
        span = range(int(match[1]), int(match[2] or match[1]) + 1)
        if len(numbers) + len(span) > room:
            raise _too_many(hostlist)
        numbers += (str(number).zfill(len(match[1])) for number in span)
    return numbers


def _too_many(hostlist: str) -> GpuopsError:
    return _invalid(hostlist, f"it has more than {MAX_NAMES:,} names")


def _invalid(hostlist: str, why: str) -> GpuopsError:
    return GpuopsError(f"Invalid host list '{one_line(hostlist, 80)}': {why}")
