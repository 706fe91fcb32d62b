"""The judge. It asks Slurm, the stand-in GPUs and the wrappers' log, and yields each promise that is broken."""

import json
import re
from collections.abc import Iterator
from typing import Any

from tests.lab.driver import PlayResult, wait_until

from .scene import Patient, Scene
from .tripwire import Moment

ADMINS_NODE = "node11"
ADMINS_REASON = "fan swap, ticket 4711"

Broken = Iterator[str]


def at_any_time(scene: Scene, admin_drained: bool) -> Broken:
    """A killed run's module may still be at work, so each check reads in an order that no progress can fool."""
    moments = scene.tripwire.moments()
    reserved = scene.reserved()
    for patient in scene.patients:
        node = patient.name
        if node not in reserved and _was_touched(scene, node, moments) and _is_faulty(scene.gpus(node)):
            yield f"{node} is faulty, and has lost its reservation"
        yield from _jobs_are_safe(scene, patient)
        yield from _verified_before_return(node, moments)
    # Slurm itself appends " : reboot issued".
    if admin_drained and not (reason := scene.drain_reason(ADMINS_NODE) or "").startswith(ADMINS_REASON):
        yield f"the admin's drain became {reason!r}"
    if scene.plan.capped and _most_reserved_at_once(scene.slurm_log()) > 1:
        yield "two nodes were reserved under a cap of one"


def exit_status_is_true(scene: Scene, run: PlayResult, drained_in_time: bool) -> Broken:
    """`drained_in_time`: the admin's drain came while the node was still reserved."""
    if run.rc != 0:
        return
    for node in scene.plan.nodes:
        reason = scene.drain_reason(node)
        is_admins = reason is not None and reason.startswith(ADMINS_REASON)
        is_excused = is_admins and (not drained_in_time or _outcome(run, node) == "healthy")
        if node in scene.reserved() or (reason is not None and not is_excused) or _is_faulty(scene.gpus(node)):
            yield f"exit status 0, but {node} is faulty or out of service"


def in_the_end(scene: Scene, run: PlayResult, admin_drained: bool, killed_at: Moment | None) -> Broken:
    for patient in scene.patients:
        is_drained = admin_drained and patient.name == ADMINS_NODE
        wrong = [*_right_ending(scene, patient.name, run, is_drained), *_repaired_once(scene, patient, killed_at)]
        yield from wrong
        yield from _put_back(scene, patient)
        if not wrong:
            yield from _jobs_go_on(scene, patient, in_service=scene.plan.fault.curable and not is_drained)
    if scene.plan.fault.curable and not admin_drained and run.rc != 0:
        yield f"the last run exited with {run.rc}"


def _outcome(run: PlayResult, node: str) -> str | None:
    return (run.report or {}).get("nodes", {}).get(node, {}).get("outcome")


def _is_faulty(shown: Any) -> bool:
    return any(gpu["state"].keys() - {"ecc_aggregate"} for gpu in shown["gpus"])


def _was_touched(scene: Scene, node: str, moments: list[Moment]) -> bool:
    on_node = any(
        each.host == node and each.call.startswith(("nvidia-smi --gpu", "systemctl stop")) for each in moments
    )
    in_slurm = any(each.follows("scontrol update", node) or each.follows("scontrol reboot", node) for each in moments)
    return on_node or in_slurm or scene.was_reserved(node, moments)


def _jobs_are_safe(scene: Scene, patient: Patient) -> Broken:
    for number in patient.bystanders:
        job = scene.lab.job(number)
        if job["Restarts"] != "0" or job["JobState"] not in ("RUNNING", "COMPLETING", "COMPLETED"):
            yield f"bystander job {number} is {job['JobState']} after {job['Restarts']} restarts"
    if patient.victim:
        job = scene.lab.job(patient.victim)
        if job["Restarts"] not in ("0", "1") or job["JobState"] not in ("RUNNING", "COMPLETING", "PENDING"):
            yield f"the failed GPU's job is {job['JobState']} after {job['Restarts']} restarts"


def _verified_before_return(node: str, moments: list[Moment]) -> Broken:
    is_verified = False
    for moment in moments:
        if moment.follows("scontrol reboot", node) or (moment.host == node and moment.follows("nvidia-smi --gpu")):
            is_verified = False
        elif moment.host == node and moment.follows("site-check"):
            is_verified = True
        elif not is_verified and any(moment.follows("scontrol", node, word) for word in ("=RESUME", " delete ")):
            yield f"not verified before `{moment.call}`"


def _most_reserved_at_once(slurm_log: str) -> int:
    node_of, most = {}, 0
    changes = r"Created reservation=(\S+) .*?nodes=(\S+)|delete_reservation complete for (\S+)"
    for created, node, deleted in re.findall(changes, slurm_log):
        if created:
            node_of[created] = node
        else:
            del node_of[deleted]
        most = max(most, len(set(node_of.values())))
    return most


def _right_ending(scene: Scene, node: str, run: PlayResult, admin_drained: bool) -> Broken:
    """An earlier run may have finished the repair, and then the last one finds the node healthy."""
    curable = scene.plan.fault.curable
    outcomes = ("held" if admin_drained else "repaired", "healthy") if curable else ("held",)
    if _outcome(run, node) not in outcomes:
        yield f"{node} ended {_outcome(run, node)}, not {' or '.join(outcomes)}"
    if (node in scene.reserved()) == curable:
        yield f"{node} is {'still' if curable else 'not'} reserved"
    if (scene.drain_reason(node) is None) != (curable and not admin_drained):
        yield f"{node} ended with the drain reason {scene.drain_reason(node)!r}"
    if _is_faulty(scene.gpus(node)) == curable:
        yield f"{node} ended {'with' if curable else 'without'} its fault"


def _repaired_once(scene: Scene, patient: Patient, killed_at: Moment | None) -> Broken:
    node, fault = patient.name, scene.plan.fault
    resets = [reset["gpus"] for reset in scene.gpus(node)["resets"] if reset["outcome"] == "done"]
    repeats = killed_at is not None and killed_at.host == node and _reset_was_unrecorded(scene, killed_at)
    if resets not in ([[patient.gpu]] * fault.resets, [[patient.gpu]] * (fault.resets + repeats)):
        yield f"{node} had the resets {resets}, for {fault.resets} of GPU {patient.gpu}"
    if (reboots := scene.reboots(node)) != fault.reboots:
        yield f"{node} had {reboots} reboots, not {fault.reboots}"


def _reset_was_unrecorded(scene: Scene, killed_at: Moment) -> bool:
    """Between nvidia-smi and its record, the module only reads the journal."""
    its_own = [
        each for each in scene.tripwire.moments() if (each.host, each.caller) == (killed_at.host, killed_at.caller)
    ]
    others = [each for each in its_own if not each.call.startswith("journalctl")]
    return bool(others) and others[-1].follows("nvidia-smi --gpu-reset")


def _put_back(scene: Scene, patient: Patient) -> Broken:
    node = patient.name
    settings = [gpu["settings"] for gpu in scene.gpus(node)["gpus"]]
    if settings != patient.settings and not scene.plan.fault.reboots:  # no setting outlives a boot
        yield f"{node}'s GPU has the settings {settings[patient.gpu]}, not {patient.settings[patient.gpu]}"
    units = ["nvidia-persistenced", "nvidia-fabricmanager", "nvidia-dcgm"]
    states = scene.lab.run(node, "systemctl", "is-active", *units, check=False).stdout.split()
    if states != ["active", "active", "active" if scene.plan.dcgm else "inactive"]:
        yield f"{node}'s services are {dict(zip(units, states, strict=True))}"


def _jobs_go_on(scene: Scene, patient: Patient, in_service: bool) -> Broken:
    lab, victim, canary = scene.lab, patient.victim, str(patient.canary)
    if victim and lab.job(victim)["Restarts"] != "1":
        yield "the failed GPU's job was not requeued once"
        return
    if in_service:
        if victim and not _has_run_again(scene, patient):
            # After a kill in mid-requeue, Slurm's own delay of two minutes applies.
            lab.slurm("scontrol", "update", f"jobid={victim}", "starttime=now", check=False)
            wait_until(lambda: _has_run_again(scene, patient))
        wait_until(lambda: scene.output(canary).endswith("\n}\n"))
    if scene.output(canary) and _is_faulty(json.loads(scene.output(canary))):
        yield f"{patient.name} took a job while its GPU was faulty"
    if victim and patient.first_output not in scene.output(victim, "*"):
        yield "the requeued job's earlier output is lost"
    for job in patient.bystanders:
        expected = "COMPLETED" if scene.plan.fault.reboots else "RUNNING"
        if (state := lab.job(job)["JobState"]) != expected:
            yield f"bystander job {job} is {state}, not {expected}"


def _has_run_again(scene: Scene, patient: Patient) -> bool:
    return "started" in scene.output(str(patient.victim), "*").replace(patient.first_output, "")
