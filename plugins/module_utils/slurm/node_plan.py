"""Decide what `slurm_node` does to each node."""

from __future__ import annotations

import re
from typing import Any, Callable, Sequence

from ..errors import GpuopsError
from ..text import one_line
from .nodes import Node

SLURM_STATES = {"drained": "DRAIN", "down": "DOWN", "resumed": "RESUME"}

_MAX_REASON = 1000


def ownership(reason: str, patterns: Sequence[str], force: bool) -> Callable[[str], bool]:
    """A test of whether a node's present reason may be replaced or cleared."""
    if len(reason) > _MAX_REASON:
        raise GpuopsError(f"The reason is longer than {_MAX_REASON} characters")
    try:
        compiled = [re.compile(pattern) for pattern in patterns if pattern]  # an empty one would match everybody's
    except re.error as error:
        raise GpuopsError(f"Invalid expression in owned_reasons, {error.pattern!r}: {error}") from error
    own = {one_line(reason), f"{one_line(reason)} : reboot issued"} if reason else set()
    return lambda present: force or present in own or any(pattern.search(present) for pattern in compiled)


def predict(node: Node, state: str, reason: str) -> Node:
    if state == "RESUME":
        flags = node.state - {"DRAIN", "DOWN", "FAIL"}
        return node._replace(state=flags | {"IDLE"} if "DOWN" in node.state else flags, reason=None, reason_user=None)
    replaced = {"FAIL"} if state == "DRAIN" else {"IDLE", "MIXED", "ALLOCATED"}
    return node._replace(state=node.state - replaced | {state}, reason=one_line(reason))


def describe(node: Node) -> dict[str, Any]:
    return {**node._asdict(), "state": sorted(node.state)}


def summary(node: Node) -> dict[str, str | None]:
    return {"state": "+".join(sorted(node.state)), "reason": node.reason}
