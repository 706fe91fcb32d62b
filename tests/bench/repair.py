"""remediate.yml beside a plain runbook that reserves the node, cancels all its jobs and resets all its GPUs."""

import re
import statistics
import subprocess
import time
from datetime import datetime
from pathlib import Path
from typing import NamedTuple

from tests.lab.cluster import private_name
from tests.lab.driver import Lab
from tests.lab.host import CHECKOUT
from tests.lab.story import fill_and_break

from .storm import Row

FLEET = 32
EXAMPLE = ("examples/runbook.yml", "-e", "gpu=0000:2a:00")


class Run(NamedTuple):
    wall: float
    jobs_stopped: float
    gpu_seconds: float
    """Each stopped job's GPU, for as long as its node was reserved."""


def one_node(baseline: Path, rounds: int = 7) -> list[Row]:
    ours, theirs = _side_by_side(baseline, ["node12"], rounds)
    by_task = statistics.median(_run(CHECKOUT, ["node12"], EXAMPLE).wall for _ in range(3))
    return [
        _row("One node: jobs stopped", ours.jobs_stopped, theirs.jobs_stopped, "", "fewer"),
        _row("One node: GPU-seconds of work stopped", ours.gpu_seconds, theirs.gpu_seconds, "", "fewer"),
        _row("One node: wall time", ours.wall, theirs.wall, " s", "as fast"),
        _row("One node: wall time of examples/runbook.yml", by_task, theirs.wall, " s", "as fast"),
    ]


def fleet(baseline: Path, rounds: int = 3) -> list[Row]:
    ours, theirs = _side_by_side(baseline, [f"node{11 + number}" for number in range(FLEET)], rounds)
    return [
        _row(f"{FLEET} nodes: GPU-seconds of work stopped", ours.gpu_seconds, theirs.gpu_seconds, "", "fewer"),
        _row(f"{FLEET} nodes: wall time", ours.wall, theirs.wall, " s", "as fast"),
    ]


def _side_by_side(baseline: Path, nodes: list[str], rounds: int) -> tuple[Run, Run]:
    """The medians of runs that take turns, each on a fresh cluster with cold ssh connections."""
    pairs = [(_run(CHECKOUT, nodes), _run(baseline, nodes)) for _ in range(rounds)]
    ours, theirs = (Run(*map(statistics.median, zip(*runs, strict=True))) for runs in zip(*pairs, strict=True))
    return ours, theirs


def _run(directory: Path, nodes: list[str], playbook: tuple[str, ...] = ("remediate.yml",)) -> Run:
    lab = Lab(private_name("bench"))
    try:
        lab.up(nodes=max(len(nodes), 3))
        jobs = fill_and_break(lab, nodes)
        command = lab.workstation_command(["ansible-playbook", *playbook, "-l", ",".join(nodes)])
        start = time.perf_counter()
        done = subprocess.run(command, cwd=directory, stdin=subprocess.DEVNULL, capture_output=True, text=True)
        wall = time.perf_counter() - start
        if done.returncode or lab.reservations():
            raise SystemExit(f"The repair from {directory} failed:\n{done.stdout}{done.stderr}")
        untouched = lab.slurm("squeue", "--noheader", "--states=RUNNING", "--Format=RestartCnt").split().count("0")
        stopped = len(jobs) - untouched
        return Run(wall, stopped, stopped * statistics.mean(_seconds_reserved(lab)))
    finally:
        lab.down()


def _seconds_reserved(lab: Lab) -> list[float]:
    """For each node, from its first reservation to its last deletion, by slurmctld's own log."""
    log = lab.run("ctl", "cat", "/var/log/slurm/slurmctld.log").stdout
    node_of, first, last = {}, {}, {}
    for stamp, message in re.findall(r"(?m)^\[(\S+)\] (.*reservation.*)", log):
        if created := re.search(r"Created reservation=(\S+) .*nodes=(\S+)", message):
            node_of[created[1]] = created[2]
            first.setdefault(created[2], datetime.fromisoformat(stamp))
        elif deleted := re.search(r"delete_reservation complete for (\S+)", message):
            last[node_of[deleted[1]]] = datetime.fromisoformat(stamp)
    return [(last[node] - first[node]).total_seconds() for node in first]


def _row(what: str, ours: float, theirs: float, unit: str, better: str) -> Row:
    return what, f"{ours:.3g}{unit}", f"{theirs:.3g}{unit}", f"{theirs / ours:.2f} times {better}"
