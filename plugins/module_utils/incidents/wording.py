"""How GPUs, faults, jobs and times are named to a person."""

from __future__ import annotations

import time
from typing import Collection, Iterable, Sequence

from ..gpu.model import ACTIONS, Finding
from ..slurm.jobs import Job
from .model import Case


def name_gpus(case: Case, addresses: Collection[str] | None) -> str:
    gpus = case.sighting.health["gpus"] if case.sighting.health else []
    if addresses is None or len(addresses) == len(gpus) > 1:
        return "all GPUs"
    indexes = {gpu["pci"]: gpu["index"] for gpu in gpus if gpu["index"] is not None}
    names = sorted(str(indexes.get(address, address)) for address in addresses)
    return f"GPU{'s' * (len(names) > 1)} {', '.join(names)}"


def name_hardware(case: Case, address: str | None) -> dict[str, str]:
    """What a vendor asks for, by address. A GPU may not answer later."""
    gpus = case.sighting.health["gpus"] if case.sighting.health else []
    return {
        gpu["pci"]: f"{gpu['name'] or 'model unknown'}, serial {gpu['serial'] or 'unknown'}, {gpu['uuid'] or 'no UUID'}"
        for gpu in gpus
        if gpu["pci"] == address
    }


def describe(case: Case, finding: Finding) -> str:
    """`GPU 3 (0000:9b:00): Xid 95, uncontained ECC error`."""
    address = finding["pci"]
    where = ""
    if address:
        name = name_gpus(case, [address]) if finding["scope"] != "all_gpus" else address
        where = f"{name}: " if address in name else f"{name} ({address}): "
    repeats = f" ({finding['count']:,} lines)" if finding["count"] > 1 else ""
    return f"{where}{finding['label']}, {finding['meaning']}{repeats}"


def is_echo(finding: Finding, findings: Sequence[Finding]) -> bool:
    """The driver follows most faults with a second line that adds nothing for a reader."""
    return finding["label"] in ("Xid 154", "off the bus") and any(
        other["pci"] == finding["pci"] and other["label"] != "Xid 154" and other is not finding and not other["old"]
        for other in findings
        if ACTIONS.index(other["action"]) >= ACTIONS.index(finding["action"])
    )


def headline(case: Case, faults: Sequence[Finding]) -> str:
    """The worst fault in a few words of our own: fit for a Slurm reason."""
    if not faults:
        return "unverified repair" if case.policy.action == "auto" else f"{case.policy.action} on request"
    worst = faults[0]
    on_gpu = worst["pci"] is not None and worst["scope"] != "all_gpus"
    return f"{worst['label']} on {name_gpus(case, [str(worst['pci'])])}" if on_gpu else worst["label"]


def name_jobs(jobs: Iterable[Job]) -> str:
    return ", ".join(f"job {job.id} ({job.user})" for job in jobs)


def name_rung(rung: str) -> str:
    return rung.replace("_", " ")


def clock(seconds: float) -> str:
    return time.strftime("%Y-%m-%d %H:%M %Z", time.localtime(seconds))
