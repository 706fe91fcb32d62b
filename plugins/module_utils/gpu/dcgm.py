"""The dcgmi client: run NVIDIA's diagnostic on chosen GPUs, and read its answer in the layouts of DCGM 3 and 4."""

from __future__ import annotations

import json
import re
import time
from typing import Any, Iterator, Literal, Sequence

from ..errors import GpuopsError
from ..process import run
from ..text import one_line
from . import services
from .model import Check, Gpu
from .naming import label

_ROOT_KEYS = ("DCGM Diagnostic", "DCGM GPU Diagnostic")
_LISTED_GPU = re.compile(r"^\|\s*(\d+)\s*\|.*\n(?:\|\s+\|.*\n)*?\|\s+\|\s*Device UUID:\s*(\S+)", re.MULTILINE)
_ALREADY_RUNNING, _NO_HOST_ENGINE = 217, 235
_ISOLATE, _CONFIGURATION, _RESET = 2, 5, 6  # error_severity
_HARDWARE_CATEGORIES = range(9, 16)  # error_category
# For releases that give no severity: of the deployment tests, only these look at the hardware.
_HARDWARE_DEPLOYMENT_TESTS = ("Page Retirement/Row Remap", "Page Retirement", "Inforom")
_RETRY_SECONDS = 0.5

_Result = Literal["passed", "skipped", "misconfigured", "doubtful", "failed"]


class _NotReadyError(GpuopsError):
    """The host engine is starting, or busy with another diagnostic."""


def is_expected() -> bool:
    return services.any_meant_to_run(services.HOST_ENGINES)


def diagnose(gpus: Sequence[Gpu], level: int, timeout: float, retry_until: float) -> list[Check]:
    while True:
        try:
            return _diagnose(gpus, level, timeout)
        except GpuopsError as error:
            if not isinstance(error, _NotReadyError) or time.monotonic() >= retry_until:
                return [Check(name="dcgm", pci=None, status="unknown", detail=str(error))]
        time.sleep(_RETRY_SECONDS)


def _diagnose(gpus: Sequence[Gpu], level: int, timeout: float) -> list[Check]:
    listing = run(["dcgmi", "discovery", "-l"], timeout)
    known = parse_discovery(listing.stdout)
    ids = {}
    for gpu in gpus:
        if gpu["uuid"] not in known:
            raise _NotReadyError(f"DCGM does not list {label(gpu)}: {one_line(listing.text, 200)}")
        ids[gpu["pci"]] = known[str(gpu["uuid"])]
    output = run(["dcgmi", "diag", "-r", str(level), "-i", ",".join(map(str, ids.values())), "-j"], timeout)
    if output.status in (_ALREADY_RUNNING, _NO_HOST_ENGINE):
        raise _NotReadyError(f"dcgmi diag could not start: {one_line(output.text, 200)}")
    return [judge_report(output.stdout or output.stderr, pci, gpu_id, level) for pci, gpu_id in ids.items()]


def parse_discovery(text: str) -> dict[str, int]:
    """DCGM's id for each UUID. It need not be NVML's index."""
    return {uuid: int(gpu_id) for gpu_id, uuid in _LISTED_GPU.findall(text)}


def judge_report(text: str, pci: str, gpu_id: int, level: int) -> Check:
    def check(status: Literal["pass", "fail", "unknown"], detail: str) -> Check:
        return Check(name="dcgm", pci=pci, status=status, detail=one_line(detail, 300))

    try:
        report, _ = json.JSONDecoder().raw_decode(text, text.index("{"))
        root = next(report[key] for key in _ROOT_KEYS if key in report)
        if "runtime_error" in root:
            return check("unknown", f"dcgmi diag could not run: {root['runtime_error']}")
        results = list(_results(root, gpu_id))
    except (ValueError, LookupError, TypeError, AttributeError, StopIteration):
        return check("unknown", f"dcgmi diag gave no report: {text}")

    def named(kind: _Result) -> str:
        return "; ".join(what for result, _, what in results if result == kind)

    if named("failed"):
        return check("fail", named("failed"))
    if named("doubtful"):
        return check("unknown", named("doubtful"))
    notes = "".join(f"; {kind}: {named(kind)}" for kind in ("misconfigured", "skipped") if named(kind))
    # Level 1 has only the deployment tests. Above it, they prove nothing of what was asked.
    if level == 1:
        tested = any(result != "skipped" for result, _, _ in results)
    else:
        tested = any(result == "passed" and not deployment for result, deployment, _ in results)
    if not tested:
        return check("unknown", f"dcgmi diag completed no test of level {level}{notes}")
    return check("pass", f"level {level} found no hardware fault{notes}")


def _results(root: dict[str, Any], gpu_id: int) -> Iterator[tuple[_Result, bool, str]]:
    """For each result on this GPU: what it means, whether its test is a deployment test, and its words."""
    for category in root["test_categories"]:
        deployment = category["category"] == "Deployment"
        for test in category["tests"]:
            for result in test["results"]:
                subject = result.get("entity_id", result.get("gpu_id", gpu_id))
                if result.get("entity_group", "GPU") != "GPU" or str(subject) != str(gpu_id):
                    continue
                warnings = result.get("warnings", [])
                texts = [str(warning.get("warning") or warning.get("warnings")) for warning in warnings]
                about_software = deployment and test["name"] not in _HARDWARE_DEPLOYMENT_TESTS
                meaning = _meaning(result["status"], warnings, about_software)
                yield meaning, deployment, ": ".join([test["name"], *texts])


def _meaning(status: str, warnings: list[dict[str, Any]], about_software: bool) -> _Result:
    if status != "Fail":
        return "passed" if status in ("Pass", "Warn") else "skipped"
    severities = {warning["error_severity"] for warning in warnings if "error_severity" in warning}
    if not severities:
        return "misconfigured" if about_software else "failed"
    if severities == {_CONFIGURATION}:
        return "misconfigured"
    about_hardware = any(warning.get("error_category") in _HARDWARE_CATEGORIES for warning in warnings)
    return "failed" if about_hardware or severities & {_ISOLATE, _RESET} else "doubtful"
