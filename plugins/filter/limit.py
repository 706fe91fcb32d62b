"""Judge the `-l` of a runbook that takes nodes out of service."""

from __future__ import annotations

import fnmatch
from pathlib import Path
from typing import Any, Callable, Mapping, Sequence

from ansible.inventory.manager import split_host_pattern

_EXAMPLE = "Name the nodes, as in -l node12"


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
    unknown = [each for each in chosen if not _is_computed(each) and not fnmatch.filter(names, each)]
    return f"The inventory has no host or group {', '.join(unknown)}" if unknown else ""


def _expand(pattern: str) -> list[str]:
    return Path(pattern[1:]).read_text(encoding="utf-8").split() if pattern.startswith("@") else [pattern]


def _is_computed(pattern: str) -> bool:
    """A regular expression, or a slice of a group."""
    return pattern.startswith("~") or pattern.endswith("]")


class FilterModule:
    def filters(self) -> dict[str, Callable[..., Any]]:
        return {"limit_problem": limit_problem}
