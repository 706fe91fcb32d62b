"""Read Slurm's configuration files, for what must be known without the controller."""

from __future__ import annotations

import glob
import re
from pathlib import Path

_MAX_INCLUDE_DEPTH = 5


def read_lines(path: Path, depth: int = 0) -> list[dict[str, str]]:
    """The settings of each line, keys in lower case, with includes followed. An unreadable file has none."""
    try:
        text = path.read_text(encoding="utf-8", errors="replace")
    except OSError:
        return []
    lines = []
    for line in re.sub(r"\\[ \t]*\n", "", re.sub(r"#.*", "", text)).splitlines():
        include = re.match(r"\s*include\s+(\S+)", line, re.IGNORECASE)
        if include and depth < _MAX_INCLUDE_DEPTH:
            for included in sorted(glob.glob(str(path.parent / include[1]))):  # noqa: PTH207 (may be absolute)
                lines += read_lines(Path(included), depth + 1)
        elif settings := re.findall(r'(\w+)\s*=\s*("[^"]*"|\S+)', line):
            lines.append({key.lower(): value.strip('"') for key, value in settings})
    return lines


def cluster_name(path: Path) -> str | None:
    """In lower case, as Slurm itself reports it."""
    names = [line["clustername"] for line in read_lines(path) if "clustername" in line]
    return names[-1].lower() if names else None
