"""Decide what a node needs from its log events and live state: the strongest of the catalog, Xid 154 and NVML."""

from __future__ import annotations

from typing import Any, Iterator, Literal, Mapping, Sequence

from ..errors import GpuopsError
from . import catalog
from .arguments import PROFILES
from .catalog import Advice
from .model import ACTIONS, OLD_AFTER_SECONDS, Action, Event, Finding, Gpu, Observation, Verdict, strongest
from .rules import Rule, compile_rules, facts

__all__ = ["PROFILES", "judge", "judge_event", "judge_log"]

MAX_RETIRED_PAGES = 60  # of the 64 that a GPU before Ampere can record

_DRIVER_STATES = {
    "missing": ("driver missing", Advice("the NVIDIA driver is not loaded or not installed", "inspect")),
    "mismatch": ("driver mismatch", Advice("the driver's library and kernel module differ in version", "inspect")),
    "error": ("driver error", Advice("the driver cannot be queried", "inspect")),
    "hung": ("driver hung", Advice("the driver does not answer", "reboot")),
}
_GPU_STATES = {
    "lost": ("GPU lost", Advice("the driver cannot reach the GPU", "reboot", "now")),
    "hung": ("GPU hung", Advice("the GPU does not answer", "reset", "now")),
    "error": ("GPU error", Advice("the GPU cannot be queried", "inspect")),
}
_GPU_FLAGS = {
    "remap_failure": ("row remap failed", Advice("bad memory could not be remapped", "replace")),
    "unrepairable_memory": ("unrepairable memory", Advice("bad memory cannot be repaired", "replace")),
    "sram_threshold_exceeded": ("SRAM threshold", Advice("too many uncorrectable SRAM errors", "replace")),
    "remap_pending": ("row remap pending", Advice("bad memory is remapped at the next reset", "reset")),
    "retirement_pending": ("page retirement pending", Advice("bad memory is retired at the next reset", "reset")),
    "repair_pending": ("repair pending", Advice("a faulty unit is swapped out at the next reset", "reset")),
}

# A finding is about one GPU, named by its address, or about one of these.
_REBOOT_FLAG, _ABSENT_GPUS, _FABRIC, _DRIVER = _NODE_SUBJECTS = ("reboot flag", "absent GPUs", "fabric", "driver")


def judge(
    observation: Observation,
    profile: str = "nvidia",
    rules: Sequence[Mapping[str, Any]] = (),
    unknown: Action = "inspect",
) -> Verdict:
    """The verdict on a running node."""
    compiled = compile_rules(rules)
    logged = _log_findings(observation["events"], observation, profile, compiled, unknown)
    live = list(_live_findings(observation))

    for subject, finding in logged:
        age = 0 if finding["last_seen"] is None else observation["time"] - finding["last_seen"]
        confirmed = any(about == subject and _confirms(subject, state, finding) for about, state in live)
        finding["old"] = age > OLD_AFTER_SECONDS and not confirmed

    kept = logged
    for subject, state in live:
        if not any(about == subject and not other["old"] and _covers(other, state) for about, other in kept):
            kept.append((subject, state))
    return _verdict([*(finding for _, finding in kept), *_rule_findings(observation, compiled)])


def judge_log(
    events: list[Event], profile: str = "nvidia", rules: Sequence[Mapping[str, Any]] = (), unknown: Action = "inspect"
) -> Verdict:
    """The verdict on a saved log, which has no live state and no notion of old."""
    return _verdict([finding for _, finding in _log_findings(events, None, profile, compile_rules(rules), unknown)])


def judge_event(event: Event, profile: str = "nvidia") -> Action:
    """What one event calls for on its own."""
    return judge_log([event], profile)["action"]


def _verdict(findings: list[Finding]) -> Verdict:
    def rank(finding: Finding) -> tuple[bool, int, bool, bool]:
        is_echo = finding["label"] in ("Xid 154", "Xid 171", "Xid 172")  # the cause reads better first
        return finding["old"], -ACTIONS.index(finding["action"]), finding["urgency"] != "now", is_echo

    action = strongest(finding["action"] for finding in findings if not finding["old"])
    return Verdict(action=action, findings=sorted(findings, key=rank))


def _covers(one: Finding, other: Finding) -> bool:
    """Whether acting on one finding also deals with the other, and soon enough."""
    strong_enough = ACTIONS.index(one["action"]) >= ACTIONS.index(other["action"])
    return strong_enough and (one["urgency"] == "now" or other["urgency"] != "now")


def _confirms(subject: str, state: Finding, logged: Finding) -> bool:
    """A pending remap, say, does not prove that last week's Xid 95 is still unrepaired."""
    if subject in _NODE_SUBJECTS:
        return True
    symptom = logged.copy()
    if symptom["action"] == "replace":  # a policy, which live state cannot show
        symptom["action"] = "reset"
    return _covers(state, symptom)


def _finding(
    label: str,
    advice: Advice,
    pci: str | None,
    source: Literal["log", "live", "rule"] = "live",
    unknown: Action = "inspect",
) -> Finding:
    return Finding(
        label=label,
        meaning=advice.meaning,
        action=advice.action or unknown,
        urgency=advice.urgency,
        scope="gpu" if pci else "node",
        source=source,
        pci=pci,
        count=1,
        first_seen=None,
        last_seen=None,
        old=False,
    )


def _log_findings(
    events: list[Event], node: Observation | None, profile: str, rules: list[Rule], unknown: Action
) -> list[tuple[str, Finding]]:
    if profile not in PROFILES:
        raise GpuopsError(f"Unknown profile {profile!r}. Choose from: {', '.join(PROFILES)}")
    if unknown not in ACTIONS:
        raise GpuopsError(f"Unknown action {unknown!r} for unknown codes. Choose from: {', '.join(ACTIONS)}")
    gpus: dict[str | None, Gpu] = {gpu["pci"]: gpu for gpu in node["gpus"]} if node else {}
    findings: list[tuple[str, Finding]] = []
    for event in events:
        gpu = gpus.get(event["pci"])
        advice = catalog.advice(event, profile)
        if event["kind"] == "xid" and event["code"] == 48 and _is_contained(event, events, gpu):
            advice = advice._replace(urgency="when_idle")
        if node:
            advice = _in_light_of(node, gpu, event, advice)
        known = facts(node, gpu, event) if rules else {}
        rule = next((rule for rule in rules if rule.on_events and rule.matches(known)), None)
        if rule:
            advice = Advice(rule.reason or advice.meaning, rule.action, rule.urgency or advice.urgency)

        subject = _subject(event, gpu)
        pci = None if subject == _REBOOT_FLAG else event["pci"]
        finding = _finding(catalog.label(event), advice, pci, "rule" if rule else "log", unknown)
        finding.update({"count": event["count"], "first_seen": event["first_seen"], "last_seen": event["last_seen"]})
        if event["kind"] == "sxid":
            finding["scope"] = "all_gpus"
        if subject != _REBOOT_FLAG or not any(_absorb(other, finding) for about, other in findings if about == subject):
            findings.append((subject, finding))
    return findings


def _subject(event: Event, gpu: Gpu | None) -> str:
    if event["kind"] == "sxid":
        return _FABRIC
    if event["kind"] == "uvm_fatal" or "recovery_reboot" in event["signs"]:
        return _REBOOT_FLAG
    if event["kind"] == "api_mismatch":
        return _DRIVER
    return gpu["pci"] if gpu else _ABSENT_GPUS


def _absorb(flag: Finding, echo: Finding) -> bool:
    """Every GPU logs the node's one reboot flag."""
    if (flag["label"], flag["action"]) != (echo["label"], echo["action"]):
        return False
    flag["count"] += echo["count"]
    flag["last_seen"] = max(filter(None, (flag["last_seen"], echo["last_seen"])), default=None)
    return True


def _is_contained(error: Event, events: list[Event], gpu: Gpu | None) -> bool:
    """Whether the driver fenced off a double-bit error, so that the GPU's other work goes on."""
    if gpu and (gpu["remap_pending"] or gpu["recovery_action"] == "drain_and_reset"):
        return True
    return any(
        event["pci"] == error["pci"] and (event["code"] in (63, 64, 94) or "recovery_drain_and_reset" in event["signs"])
        for event in events
    )


def _in_light_of(node: Observation, gpu: Gpu | None, event: Event, advice: Advice) -> Advice:
    """Correct the advice on the few messages whose weight depends on live state."""
    driver = node["driver"]["state"]
    if event["kind"] == "api_mismatch":  # often a container's old library; the node's own shows in live state
        return advice._replace(action="none")
    if event["kind"] == "init_failed":
        if driver in ("missing", "mismatch"):
            return advice._replace(action="inspect")
        suspects = [gpu] if event["pci"] else node["gpus"]
        if suspects and all(suspect and suspect["state"] == "ok" for suspect in suspects):
            return Advice("the driver started the GPU at a later try", "none")
    if event["code"] == 74 and gpu and gpu["architecture"] not in ("hopper", None):
        return catalog.XIDS[74]  # only Hopper's registers are documented
    return advice


def _live_findings(node: Observation) -> Iterator[tuple[str, Finding]]:
    if node["driver"]["state"] != "ok":  # then no GPU can be blamed for being absent or silent
        yield _DRIVER, _finding(*_DRIVER_STATES[node["driver"]["state"]], None)
        return
    gpus = node["gpus"]
    for gpu in gpus:
        for label, advice in _gpu_troubles(gpu):
            yield gpu["pci"], _finding(label, advice, gpu["pci"])
    if any(gpu["recovery_action"] == "reboot" for gpu in gpus):
        yield _REBOOT_FLAG, _finding("reboot required", catalog.RECOVERY_ACTIONS["reboot"], None)
    if any(gpu["fabric"] == "failed" for gpu in gpus):
        advice = Advice("a GPU could not join the NVLink fabric; check Fabric Manager", "inspect")
        yield _FABRIC, _finding("fabric failed", advice, None)
    expected = node["slurm"]["gpu_count"] or 0
    if len(gpus) < expected:
        advice = Advice(f"the node has {len(gpus)} of the {expected} GPUs that Slurm expects", "reboot")
        yield _ABSENT_GPUS, _finding("GPU missing", advice, None)


def _gpu_troubles(gpu: Gpu) -> Iterator[tuple[str, Advice]]:
    """Causes come before the driver's recovery action, which often only repeats them."""
    yield from (trouble for flag, trouble in _GPU_FLAGS.items() if gpu.get(flag))
    if (gpu["retired_pages"] or 0) >= MAX_RETIRED_PAGES:
        yield "retired pages", Advice(f"{gpu['retired_pages']} pages of bad memory are retired", "replace")
    if gpu["state"] != "ok":
        yield _GPU_STATES[gpu["state"]]
    recovery = gpu["recovery_action"]
    if recovery and recovery not in ("none", "reboot"):
        yield "recovery action", catalog.RECOVERY_ACTIONS.get(recovery, catalog.RECOVERY_ACTIONS["unknown"])


def _rule_findings(node: Observation, rules: list[Rule]) -> Iterator[Finding]:
    for rule in (rule for rule in rules if not rule.on_events):
        advice = Advice(rule.reason or "a site rule matched", rule.action, rule.urgency or "when_idle")
        targets: Sequence[Gpu | None] = node["gpus"] if rule.on_gpus else [None]
        for gpu in targets:
            if rule.matches(facts(node, gpu, None)):
                yield _finding(f"site rule {rule.number}", advice, gpu["pci"] if gpu else None, "rule")
