"""One reading of a node: driver, GPUs, holders and open events. The caller holds the lock."""

from __future__ import annotations

import contextlib
import os
import time
from functools import partial
from pathlib import Path
from typing import Any, Iterator, cast

from ..errors import GpuopsError
from . import marks, nvml, run_directory, services
from .child import Answer, Task, run_thriftily
from .holders import read_holders
from .marks import Marks
from .model import Driver, Event, Gpu, Observation
from .naming import pci_address
from .node import Node

_GPUS = Path("/proc/driver/nvidia/gpus")
_FALLEN_OFF_THE_BUS = 79


def observe(node: Node, *, with_gres: bool = True, only: str | None = None) -> tuple[Observation, Marks]:
    """The reading, and the marks with their cursor at its end.

    Slurm's numbering of the GPUs can take seconds. Given `only`, the GPUs at other addresses are listed but not asked.
    """
    began, uptime = time.time(), time.clock_gettime(time.CLOCK_BOOTTIME)
    driver, gpus = _read_devices(node.timeout, only)
    # The log comes second: asking a sick GPU can make it log its fault.
    log = marks.caught_up(marks.load(), node.timeout)
    gpus = sorted(with_logged_gpus(gpus, log.events), key=lambda gpu: gpu["pci"])
    minors = node.slurm.gpu_minors() if with_gres or not gpus else None
    if driver["state"] == "missing" and not (gpus or minors or log.events):
        raise GpuopsError(f"This node shows no trace of an NVIDIA GPU. {driver['error']}")
    for gpu in gpus:
        if minors is not None and gpu["minor"] is not None:
            gpu["gres_indexes"] = [index for index, minor in enumerate(minors) if minor == gpu["minor"]]
    read_holders(gpus, node.slurm)
    observation = Observation(
        hostname=os.uname().nodename,
        boot_id=log.boot_id,
        uptime=uptime,
        time=began,
        mark=log.mark,
        driver=driver,
        gpus=gpus,
        events=log.events,
        resets=log.resets,
        unrestored=run_directory.read(run_directory.SAVED) is not None,
        slurm={"cluster": node.slurm.cluster_name(), "gpu_count": None if minors is None else len(set(minors))},
    )
    return observation, log


def with_logged_gpus(gpus: list[Gpu], events: list[Event]) -> list[Gpu]:
    """Add what only the log remembers: a lost GPU's UUID, or the whole GPU."""
    known = {gpu["pci"]: gpu for gpu in gpus}
    for event in events:
        pci = event["pci"]
        if pci is None or event["kind"] == "sxid":
            continue
        if pci not in known and (event["kind"] == "off_bus" or event["code"] == _FALLEN_OFF_THE_BUS):
            known[pci] = _gpu(pci, {"state": "lost", "error": "It has fallen off the bus."})
        if pci in known:
            known[pci]["uuid"] = known[pci]["uuid"] or event["uuid"]
    return list(known.values())


def parse_information(text: str) -> dict[str, Any]:
    """A GPU's identity from its procfs file. A lost GPU has question marks for what the driver cannot read."""
    lines = (line.partition(":") for line in text.splitlines())
    fields = {key: value.strip() for key, _, value in lines if "?" not in value}
    minor = fields.get("Device Minor", "")
    return {
        "name": fields.get("Model"),
        "uuid": fields.get("GPU UUID"),
        "minor": int(minor) if minor.isdigit() else None,
        "excluded": fields.get("GPU Excluded") == "Yes",
    }


def _read_devices(timeout: float, only: str | None) -> tuple[Driver, list[Gpu]]:
    tasks = _gpu_tasks()
    unasked = {pci: Answer({}, None, hung=False) for pci in tasks if only in tasks and pci != only}
    asked = {pci: task for pci, task in tasks.items() if pci not in unasked}
    answers = {**unasked, **run_thriftily({"driver": nvml.read_driver, **asked}, timeout)}
    driver = _driver(answers.pop("driver"))
    if driver["state"] == "ok" and not tasks:  # starting NVML has loaded the kernel module
        answers = run_thriftily(_gpu_tasks(), timeout)
    facts = {pci: _facts(answer, driver) for pci, answer in answers.items() if not answer.facts.get("excluded")}
    alone = len(facts) == 1 or not _bound_together(list(facts.values()))
    return driver, [_gpu(pci, {**found, "resets_alone": alone}) for pci, found in facts.items()]


def _bound_together(gpus: list[dict[str, Any]]) -> bool:
    if any(gpu.get("needs_peers") for gpu in gpus):
        return True
    return any(gpu.get("needs_fabric_manager") for gpu in gpus) and services.is_stopped(services.FABRIC_MANAGER)


def _gpu_tasks() -> dict[str, Task]:
    addresses = {pci_address(directory.name): directory for directory in _GPUS.glob("*")}
    return {pci: partial(_read_gpu, pci, directory) for pci, directory in addresses.items() if pci}


def _read_gpu(pci: str, directory: Path) -> Iterator[dict[str, Any]]:
    with contextlib.suppress(OSError):  # the driver fills this file on each read, so it too can fail or hang
        yield parse_information((directory / "information").read_text())
    for facts in nvml.read_gpu(pci):
        yield {key: value for key, value in facts.items() if value is not None}


def _unfinished(answer: Answer) -> dict[str, Any]:
    return {"state": "hung" if answer.hung else "error", "error": answer.error} if answer.error else {}


def _driver(answer: Answer) -> Driver:
    return cast("Driver", {"version": None, "error": None, **answer.facts, **_unfinished(answer)})


def _facts(answer: Answer, driver: Driver) -> dict[str, Any]:
    facts = {**answer.facts, **_unfinished(answer)}
    if driver["state"] in ("missing", "mismatch"):
        facts["error"] = driver["error"]
    if facts.get("refuses_until_reset") and facts.get("recovery_action", "none") == "none":
        facts["recovery_action"] = "reset"
    return facts


def _gpu(pci: str, facts: dict[str, Any]) -> Gpu:
    fields = {"pci": pci, "resets_alone": True, "holders": [], **facts}
    return cast("Gpu", {key: fields.get(key) for key in Gpu.__annotations__})
