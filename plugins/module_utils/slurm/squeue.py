"""Ask squeue for fields that hold users' text, without letting that text pass for another field or job."""

from __future__ import annotations

import os
from typing import Dict, Sequence

from .client import Slurm, SlurmError

Row = Dict[str, str]


def query(slurm: Slurm, columns: Sequence[str], *filters: str) -> list[Row]:
    """Jobs that have not yet ended and left their nodes, those of hidden partitions included."""
    separator = f"|{os.urandom(8).hex()}|"  # no job can contain what did not exist when it was submitted
    layout = ",".join(f"{column}:0{separator}" for column in columns)
    try:
        text = slurm.run("squeue", "--all", "--local", "--noheader", "--sort=i", f"--Format={layout}", *filters)
    except SlurmError as error:
        if "Invalid job id" in str(error):
            return []
        raise
    return parse_rows(text, columns, separator)


def parse_rows(text: str, columns: Sequence[str], separator: str) -> list[Row]:
    *cells, rest = ("\n" + text).split(separator)
    if len(cells) % len(columns) or rest.strip():
        raise SlurmError("Cannot read squeue's answer: it lacks some of the fields asked for")
    rows = [dict(zip(columns, cells[first : first + len(columns)])) for first in range(0, len(cells), len(columns))]
    return [{**row, columns[0]: row[columns[0]][1:]} for row in rows]  # each begins with the last one's line end
