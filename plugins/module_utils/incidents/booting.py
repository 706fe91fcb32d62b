"""From ordering a reboot, power cycle or replacement until the node answers in a new boot."""

from __future__ import annotations

from .history import NODE_RUNGS, Entry
from .model import Case, Step, finish
from .news import has_booted_since
from .steps import OBSERVE, poll, reconnect
from .wording import name_rung

# The deadline of the site's command. A power cycle must not be repeated while another run may be ordering it.
POWER_CYCLE_SECONDS = 120


def await_boot(case: Case) -> Step | None:
    order = case.history.awaited_boot
    if order is None:
        return None
    rung = name_rung(order.kind)
    is_late = case.now - order.time > case.policy.boot_timeout
    if _is_back(case, order):
        return (_meet_replacement(case) if order.kind == "replace" else None) or _verify_boot(case, order)
    if not case.history.since(*NODE_RUNGS).last("ordered"):
        return _issue(case, order)
    if not is_late:
        return Step("wait", f"the node to come back from its {'replacement' if order.kind == 'replace' else rung}")
    if order.kind == "replace":
        return finish("replacing", "the replacement is not up yet", "Run this again later to verify and return it.")
    return Step("give_up", f"the node did not come back within {case.policy.boot_timeout} s of its {rung}")


def _is_back(case: Case, order: Entry) -> bool:
    """slurmd has registered from a later boot. Slurm derives the boot time from uptime, so it wobbles by a second."""
    booted = case.node.boot_time or 0
    is_later = booted > (order.data["boot_time"] or 0) + 1 and booted >= order.time - 1
    return is_later and case.platform.is_up(case.node)


def _issue(case: Case, order: Entry) -> Step:
    """The order is in the ledger, but no run has confirmed giving it: this one is about to, or one was killed."""
    method = order.data["method"]
    if case.policy.goal != "repair":
        return Step("give_up", f"the {name_rung(order.kind)} was called off")
    if method == "ssh":
        return Step("reboot", "reboot over ssh")
    if method != "command":
        return Step("issue", rung=order.kind)
    if order.data["run"] == case.sighting.started or case.now - order.time > POWER_CYCLE_SECONDS:
        return Step("power_cycle", "run the site's power cycle command")
    return Step("wait", "another run's power cycle")


def _meet_replacement(case: Case) -> Step | None:
    return reconnect(case) if case.history.since("replace").last("identified") else Step("identify")


def _verify_boot(case: Case, order: Entry) -> Step:
    sighting = case.sighting
    verify = Step("verify", "wait for the driver and the fabric, then check every GPU")
    was_asked = sighting.step == "verify" and sighting.received >= (case.node.boot_time or 0)
    if not was_asked:
        return verify
    if sighting.pending:
        return poll(case, verify)
    if sighting.health is not None and has_booted_since(case, order):
        return OBSERVE
    if case.now - max(order.time, sighting.started) <= case.policy.boot_timeout:
        return poll(case, verify, since=case.node.boot_time)
    return finish("held", f"slurmd is back, but the new boot is not proved: {sighting.error or 'same boot id'}")
