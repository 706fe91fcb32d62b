"""Which GPUs a job holds on each node. Only `scontrol --details show job` tells."""

from __future__ import annotations

import re
from collections import Counter
from typing import NamedTuple, Sequence

from . import gres
from .client import Slurm
from .hostlist import expand

_BLOCK = re.compile(r"\n   JOB_GRES=.*(?: *\n {3,}Nodes=\S+ CPU_IDs=\S* Mem=\d+ GRES=\S*)+")


class Allocation(NamedTuple):
    gpus: dict[str, frozenset[int] | None]
    held: Counter[str]  # over all nodes, as `gres.counts` gives them


def read_allocations(slurm: Slurm, jobs: Sequence[tuple[str, Sequence[str]]]) -> list[Allocation]:
    """For each job, given with its nodes. One that has just ended has an unknown allocation."""
    subjects = [f"job {job}" for job, _ in jobs]
    texts = slurm.show_each(["--all", "--details"], subjects)
    doubtful = [subject for subject, text in zip(subjects, texts) if text.count("JOB_GRES=") > 1]
    imitations = dict(zip(doubtful, slurm.show_each(["--all", "--details", "--oneliner"], doubtful)))
    return [parse_allocation(text, imitations.get(f"job {job}", ""), nodes) for (job, nodes), text in zip(jobs, texts)]


def parse_allocation(text: str, one_line_form: str, nodes: Sequence[str]) -> Allocation:
    """A job's name, comment or paths can imitate the lines read here.

    In the one-line form Slurm drops its own line breaks and keeps the user's, so what is found there is imitation.
    """
    blocks = list((Counter(_BLOCK.findall(text)) - Counter(_BLOCK.findall(one_line_form))).elements())
    if len(blocks) != 1:
        return Allocation(dict.fromkeys(nodes), Counter())
    total, *lines = blocks[0].strip().split("\n")
    held = +gres.counts(total.partition("=")[2])
    by_node = {
        node: gres.indexes(line.partition(" GRES=")[2].strip())
        for line in lines
        for node in expand(line.split()[0].partition("=")[2])
    }
    if held and not any(by_node.values()):  # Slurm stops naming them as soon as a job begins to complete
        by_node = {}
    return Allocation({node: by_node.get(node, None if held else frozenset()) for node in nodes}, held)
