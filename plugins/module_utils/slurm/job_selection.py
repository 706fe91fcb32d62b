"""Choose the jobs that `slurm_jobs` is asked about, and wait for them."""

from __future__ import annotations

import re
import time
from typing import Any, Mapping, NamedTuple, Sequence

from ..errors import GpuopsError
from ..text import one_line
from .client import Slurm
from .jobs import Job, occupants
from .nodes import Node

_LONGEST_PAUSE = 10  # every look makes the controller list its whole queue


class Selected(NamedTuple):
    job: Job
    nodes: list[str]  # those of the nodes asked about that it occupies
    certain: bool  # False if it may or may not hold one of the GPUs asked about


def check_filters(nodes: Sequence[Node], ids: Sequence[str] | None, indexes: Sequence[int] | None) -> None:
    for job_id in ids or ():
        if not re.fullmatch(r"[0-9]+([_+][0-9]+)?", job_id):
            raise GpuopsError(f"Invalid job id '{one_line(job_id, 40)}': write it like 7, 7_3 or 7+1")
    for node in nodes:
        for index in indexes or ():
            if not 0 <= index < node.gpu_count:
                raise GpuopsError(f"{node.name} has {node.gpu_count} GPUs in Slurm, so none has IDX {index}")


def select(
    by_node: Mapping[str, Sequence[Job]], ids: Sequence[str] | None, indexes: Sequence[int] | None
) -> list[Selected]:
    """Each job once. None does not filter, and an empty filter selects nothing."""
    selected = []
    for job in {job.id: job for jobs in by_node.values() for job in jobs}.values():
        if ids is not None and not {job.id, str(job.number), re.split("[_+]", job.id)[0]}.intersection(ids):
            continue
        held = {node: gpus for node, gpus in job.gpus.items() if node in by_node}
        matching = [node for node, gpus in held.items() if indexes is None or (gpus and gpus.intersection(indexes))]
        unknown = [node for node, gpus in held.items() if indexes and gpus is None]
        if matching or unknown:
            selected.append(Selected(job, matching or unknown, certain=bool(matching)))
    return selected


def split(selected: Sequence[Selected], state: str | None) -> tuple[list[Selected], dict[str, str]]:
    """The jobs to bring to this state, and why others cannot be. A completing job is already leaving."""
    due, refused = [], {}
    for item in selected:
        if not state or item.job.state == "COMPLETING":
            continue
        if not item.certain:
            refused[item.job.id] = "Slurm does not say which GPUs it holds"
        elif state == "requeued" and item.job.requeue_obstacle:
            refused[item.job.id] = item.job.requeue_obstacle
        else:
            due.append(item)
    return due, refused


def wait_until_gone(slurm: Slurm, selected: Sequence[Selected], seconds: float) -> list[Selected]:
    """Those still there at the deadline. A later run of the same job is not waited for."""
    deadline = time.monotonic() + seconds
    pause = 0.1
    remaining = list(selected)
    while remaining:
        present = occupants(slurm, sorted({node for item in remaining for node in item.nodes}))
        remaining = [
            item for item in remaining if any((node, item.job.id, item.job.start) in present for node in item.nodes)
        ]
        if not remaining or time.monotonic() >= deadline:
            break
        time.sleep(max(0, min(pause, deadline - time.monotonic())))
        pause = min(pause * 1.5, _LONGEST_PAUSE)
    return remaining


def describe(selected: Selected) -> dict[str, Any]:
    gpus = {node: None if held is None else sorted(held) for node, held in selected.job.gpus.items()}
    return {**selected.job._asdict(), "gpus": gpus, "nodes": selected.nodes}
