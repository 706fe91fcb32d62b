"""Run calls that mostly wait for Slurm side by side."""

from __future__ import annotations

from concurrent.futures import ThreadPoolExecutor
from typing import Callable, Sequence, TypeVar

from .errors import GpuopsError

_Item = TypeVar("_Item")
_Result = TypeVar("_Result")

_THREADS = 16


def in_parallel(function: Callable[[_Item], _Result], items: Sequence[_Item]) -> list[_Result | GpuopsError]:
    """Each item's result, or its error."""

    def attempt(item: _Item) -> _Result | GpuopsError:
        try:
            return function(item)
        except GpuopsError as error:
            return error

    with ThreadPoolExecutor(_THREADS) as pool:
        return list(pool.map(attempt, items))
