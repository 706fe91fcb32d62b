"""Read the jobs that occupy nodes, and requeue or cancel exactly one run of one job."""

from __future__ import annotations

import contextlib
import time
from collections import Counter
from typing import Mapping, NamedTuple, Sequence

from ..text import one_line
from . import fields, gres, job_output
from .allocation import Allocation, read_allocations
from .client import Slurm, SlurmError
from .hostlist import expand
from .squeue import Row, query

_RUN_COLUMNS = (
    *("JobID", "JobArrayID", "HetJobID", "UserName", "Name", "State", "BatchFlag", "Requeue"),
    *("NodeList", "StartTime", "RestartCnt"),
)
_LIST_COLUMNS = (
    *_RUN_COLUMNS,
    *("EndTime", "NumNodes", "NumTasks", "Sockets"),
    *("tres-per-job", "tres-per-node", "tres-per-socket", "tres-per-task"),
)
_REQUEUE_COLUMNS = (*_RUN_COLUMNS, "admin_comment", *job_output.COLUMNS)

_NOT_ON_NODES = ("PENDING", "STAGE_OUT")
_COMPLETION_SECONDS = 5
_UNLIMITED_SECONDS = 364 * 86400  # Slurm shows no limit as a year


class Job(NamedTuple):
    id: str  # the name that hits this job alone: 7_3 for an array task, 7+1 for a heterogeneous component
    number: int  # Slurm's own number, as in `scontrol listpids`
    user: str
    name: str  # untrusted text
    state: str
    batch: bool
    requeue: bool
    node_count: int  # of all components
    start: int
    end: int | None  # None without a time limit
    restarts: int
    gpus: dict[str, frozenset[int] | None]  # IDX by node; None if it cannot be told, as for a completing GPU job
    asked_for_gpus: bool  # False if it asked for none, or holds more than it asked for
    requeue_obstacle: str | None = None  # why `requeue` is False, to follow "because"


class Requeued(NamedTuple):
    earlier_output: tuple[str, ...] = ()  # the files that hold what the interrupted run printed
    rerun_output: tuple[str, ...] = ()  # the next run's file name patterns, where they had to change
    unprotected_output: tuple[str, ...] = ()  # files that the next run will overwrite
    delayed: bool = False  # it does not restart at once


def read_jobs(slurm: Slurm, nodes: Sequence[str], seen: dict[object, Job] | None = None) -> dict[str, list[Job]]:
    """Every job that still occupies each of these nodes, suspended and completing ones included.

    Allocations cost a request each. A caller that asks again and again keeps `seen`, and pays only for what changed.
    """
    seen = {} if seen is None else seen
    rows = {tuple(row.values()): row for row in _rows_on(slurm, nodes, _LIST_COLUMNS)}
    new = {key: row for key, row in rows.items() if key not in seen}
    named = [(_selector(row["JobArrayID"], int(row["JobID"])), expand(row["NodeList"])) for row in new.values()]
    for (key, row), allocation in zip(new.items(), read_allocations(slurm, named)):
        seen[key] = _read_job(slurm, row, allocation)
    return {node: [seen[key] for key in rows if node in seen[key].gpus] for node in nodes}


def occupants(slurm: Slurm, nodes: Sequence[str]) -> set[tuple[str, str, int]]:
    """Node, job id and start time of the same jobs, from a single call."""
    return {
        (node, row["JobArrayID"], fields.timestamp(row["StartTime"]) or 0)
        for row in _rows_on(slurm, nodes, _RUN_COLUMNS)
        for node in expand(row["NodeList"])
    }


def _rows_on(slurm: Slurm, nodes: Sequence[str], columns: Sequence[str]) -> list[Row]:
    rows = query(slurm, columns, f"--nodelist={','.join(nodes)}") if nodes else []
    return [row for row in rows if row["State"] not in _NOT_ON_NODES]


def _read_job(slurm: Slurm, row: Row, allocation: Allocation) -> Job:
    components = query(slurm, ["NumNodes"], f"--jobs={row['HetJobID']}") if _is_heterogeneous(row) else [row]
    asked = requested(row)
    obstacle = requeue_obstacle(row)
    return Job(
        id=row["JobArrayID"],
        number=int(row["JobID"]),
        user=row["UserName"],
        name=row["Name"],
        state=row["State"],
        batch=row["BatchFlag"] != "0",
        requeue=not obstacle,
        node_count=sum(_count(component["NumNodes"]) for component in components),
        start=fields.timestamp(row["StartTime"]) or 0,
        end=_end(row),
        restarts=int(row["RestartCnt"]),
        gpus=allocation.gpus,
        asked_for_gpus=bool(asked) and not allocation.held - asked,
        requeue_obstacle=obstacle,
    )


def _end(row: Row) -> int | None:
    end = fields.timestamp(row["EndTime"])
    return None if end is None or end - (fields.timestamp(row["StartTime"]) or 0) >= _UNLIMITED_SECONDS else end


def _selector(job_id: str, number: int) -> str:
    """The cheapest exact name. A number also selects the whole array or heterogeneous job that it leads."""
    return job_id if job_id.startswith((f"{number}_", f"{number}+")) else str(number)


def _is_heterogeneous(row: Mapping[str, str]) -> bool:
    return "+" in row["JobArrayID"]


def _count(text: str) -> int:
    return max(int(text), 1) if text.isdecimal() else 1


def requested(row: Mapping[str, str]) -> Counter[str]:
    """What the job asked for over all its nodes, as `gres.counts` gives it."""
    nodes = _count(row["NumNodes"])
    times = {"job": 1, "node": nodes, "socket": nodes * _count(row["Sockets"]), "task": _count(row["NumTasks"])}
    total: Counter[str] = Counter()
    for unit, factor in times.items():
        total |= Counter({kind: count * factor for kind, count in gres.counts(row[f"tres-per-{unit}"]).items()})
    return total


def requeue_obstacle(row: Mapping[str, str]) -> str | None:
    if row["BatchFlag"] == "0":
        return "it is interactive"
    if row["Requeue"] == "0":
        return "it does not allow a requeue"
    if _is_heterogeneous(row):
        return "it is one component of a heterogeneous job"
    if row["State"] == "SUSPENDED":
        return "it is suspended, and Slurm would hold it"
    if row["State"] not in ("RUNNING", "CONFIGURING"):
        return f"it is {row['State'].lower()}"
    return None


def _reread(slurm: Slurm, job: Job, columns: Sequence[str]) -> Row | None:
    rows = query(slurm, columns, f"--jobs={job.number}")
    return next((row for row in rows if row["JobArrayID"] == job.id), None)


def _same_run(slurm: Slurm, job: Job, node: str, columns: Sequence[str] = _RUN_COLUMNS) -> Row | None:
    row = _reread(slurm, job, columns)
    if not row or row["State"] in (*_NOT_ON_NODES, "COMPLETING") or node not in expand(row["NodeList"]):
        return None
    return row if (fields.timestamp(row["StartTime"]), int(row["RestartCnt"])) == (job.start, job.restarts) else None


def cancel(slurm: Slurm, job: Job, node: str) -> bool:
    """False if this run is no longer active on the node."""
    if not _same_run(slurm, job, node):
        return False
    slurm.run("scancel", job.id)  # with --nodelist it would silently spare a heterogeneous component
    return True


def requeue(slurm: Slurm, job: Job, node: str, comment: str) -> Requeued | None:
    """None if this run is no longer active on the node, or cannot be requeued.

    The job is never held, so a kill at any point strands nothing. Before the requeue it leaves the job running, perhaps
    into the renamed file, and the next call goes on from there. After it, Slurm restarts the job in two minutes, and
    only output that could not be renamed is overwritten.
    """
    row = _same_run(slurm, job, node, _REQUEUE_COLUMNS)
    if not row or requeue_obstacle(row):
        return None
    appends = slurm.config().get("JobFileAppend", "").lower() in ("1", "yes")
    files = job_output.output_files(row)
    owner = int(row["UserID"]), int(row["GroupID"])
    moved = {file for file in set(files.values()) if not appends and job_output.set_aside(file, *owner, job.start)}
    after = None
    try:
        after = _requeue_run(slurm, job, node)
    finally:
        # After an error the request may yet have gone through, and then the output must stay where it is safe.
        if not after and not _restarted(slurm, job):
            for file in moved:
                job_output.put_back(file, *owner)
    if not after:
        return None
    exposed = {stream: file for stream, file in files.items() if not appends and file not in moved}
    rerun, unprotected = _redirect(slurm, job, exposed)
    _add_comment(slurm, job, fields.optional(after["admin_comment"]), one_line(comment))
    earlier = dict.fromkeys(str(file.aside) if file in moved else file.path for file in files.values())
    return Requeued(
        earlier_output=tuple(path for path in earlier if path not in unprotected),
        rerun_output=rerun,
        unprotected_output=unprotected,
        delayed=not _hasten(slurm, job),
    )


def _requeue_run(slurm: Slurm, job: Job, node: str) -> Row | None:
    if not _same_run(slurm, job, node):  # moving the output can have taken seconds
        return None
    slurm.run("scontrol", "requeue", "incomplete", job.id)  # succeeds, doing nothing, if the job has just ended
    return _restarted(slurm, job)


def _restarted(slurm: Slurm, job: Job) -> Row | None:
    row = _reread(slurm, job, _REQUEUE_COLUMNS)
    return row if row and int(row["RestartCnt"]) > job.restarts else None


def _update(slurm: Slurm, job: Job, setting: str) -> bool:
    """The job is requeued by now, and that must be reported even if Slurm refuses a refinement."""
    with contextlib.suppress(SlurmError):
        slurm.run("scontrol", "update", f"jobid={job.id}", setting)
        return True
    return False


def _redirect(
    slurm: Slurm, job: Job, exposed: Mapping[str, job_output.OutputFile]
) -> tuple[tuple[str, ...], tuple[str, ...]]:
    """Send the next run's output elsewhere. Returns its patterns, and the files still in its way."""
    if not exposed:
        return (), ()
    # 22.05 cannot update StdErr, but an unset one follows StdOut: the result has to be read back.
    rerun = [
        file.rerun_pattern for stream, file in exposed.items() if _update(slurm, job, f"{stream}={file.rerun_pattern}")
    ]
    row = _restarted(slurm, job)
    next_paths = {file.path for file in job_output.output_files(row).values()} if row else set()
    return tuple(dict.fromkeys(rerun)), tuple(sorted(next_paths & {file.path for file in exposed.values()}))


def _add_comment(slurm: Slurm, job: Job, existing: str | None, comment: str) -> None:
    if comment not in (existing or ""):
        _update(slurm, job, f"admincomment={existing}; {comment}" if existing else f"admincomment={comment}")


def _hasten(slurm: Slurm, job: Job) -> bool:
    """When the old run has left its nodes, Slurm replaces any start time that has passed with one 121 s ahead."""
    deadline = time.monotonic() + _COMPLETION_SECONDS
    while (row := _reread(slurm, job, ("JobArrayID", "State"))) and row["State"] == "COMPLETING":
        if time.monotonic() > deadline:
            kill_wait = _count(slurm.config().get("KillWait", "").partition(" ")[0])
            _update(slurm, job, f"starttime=now+{kill_wait + _COMPLETION_SECONDS}")
            return False
        time.sleep(0.05)
    # A node rejects a launch in the same second in which it revoked the old run's credential.
    return _update(slurm, job, "starttime=now+1")
