"""Judge the `-l` of a runbook that takes nodes out of service."""

from __future__ import annotations

import fnmatch
import re
from pathlib import Path
from typing import Any, Callable, Mapping, Sequence

from ansible.inventory.manager import split_host_pattern

_EXAMPLE = "Name the nodes, as in -l node12"
_SLICE = re.compile(r"\[[-:\d]+\]?$")


def limit_problem(limit: str | None, groups: Mapping[str, Sequence[str]]) -> str:
    """Why this limit is not safe to run on. Empty if it is."""
    patterns = [name for pattern in split_host_pattern(limit or "") for name in _expand(pattern)]
    chosen = [pattern for pattern in patterns if not pattern.startswith(("!", "&"))]
    if not chosen:
        return f"This runbook needs a limit. {_EXAMPLE}"
    if any(pattern == "all" or not pattern.strip("*") or pattern in ("~.*", "~.") for pattern in chosen):
        return f"This runbook does not run on all hosts. {_EXAMPLE}"
    # Ansible only warns of a name that matches nothing, and the run would then report success without that node.
    names = [*groups, *groups["all"], "localhost"]
    for pattern in chosen:
        if _looks_like_a_hostlist(pattern, groups["all"]):
            return f"Ansible does not read {pattern} as Slurm does. Try -l $(scontrol show hostnames LIST | paste -sd,)"
    unknown = [pattern for pattern in chosen if not _matches(pattern, names)]
    return f"The inventory has no host or group {', '.join(unknown)}" if unknown else ""


def _expand(pattern: str) -> list[str]:
    return Path(pattern[1:]).read_text(encoding="utf-8").split() if pattern.startswith("@") else [pattern]


def _looks_like_a_hostlist(pattern: str, hosts: Sequence[str]) -> bool:
    """To Ansible, node[12-13] is a slice of the group `node`."""
    stem = _SLICE.sub("", pattern)
    return stem != pattern and any(re.match(rf"{re.escape(stem)}\d", host) for host in hosts)


def _matches(pattern: str, names: Sequence[str]) -> bool:
    if pattern.startswith("~"):
        return any(re.match(pattern[1:], name) for name in names)
    return bool(fnmatch.filter(names, _SLICE.sub("", pattern)))


class FilterModule:
    def filters(self) -> dict[str, Callable[..., Any]]:
        return {"limit_problem": limit_problem}
