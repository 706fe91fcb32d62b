"""Whose drain a node has. Somebody else's is never overwritten or resumed."""

from __future__ import annotations

import re

from .isolation import REASON_PREFIX
from .model import Case
from .platforms import HYPERPOD_REASONS

# What slurmctld writes by itself when a node goes away. While we hold the node, that is part of the repair.
_SLURMS_OWN = re.compile(
    r"Not responding|Node unexpectedly rebooted|( ?:? ?reboot (issued|requested|timed out))+", re.I
)


def owns_reason(case: Case, reason: str) -> bool:
    if reason.startswith(REASON_PREFIX) or any(re.search(each, reason) for each in case.policy.adopt_reasons):
        return True
    ordered = {HYPERPOD_REASONS[e.kind] for e in case.history.all(*HYPERPOD_REASONS) if e.data["method"] == "reason"}
    stuck = re.match(r"Kill task failed(?: \(JobId=(\d+))?", reason)
    moved = {str(entry.data.get("number")) for entry in case.history.all("requeued", "cancelled")}
    if stuck and moved and stuck[1] in (None, *moved):
        return True  # the job that we moved was stuck on its dead GPU
    return reason in ordered or (case.isolation.exists and _SLURMS_OWN.fullmatch(reason) is not None)


def is_isolated(case: Case) -> bool:
    """Any trace of ours in Slurm means unfinished work, even when the node's log is clean."""
    return case.isolation.exists or has_our_drain(case)


def has_our_drain(case: Case) -> bool:
    return case.node.reason is not None and owns_reason(case, case.node.reason)


def has_foreign_drain(case: Case) -> bool:
    return case.node.reason is not None and not owns_reason(case, case.node.reason)
