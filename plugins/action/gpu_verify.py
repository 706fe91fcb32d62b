"""Run a node's checks, and decide whether it has passed."""

from __future__ import annotations

from typing import Any

from ..module_utils.gpu.model import Check, Health
from ..plugin_utils.gpu_action import JudgingAction


class ActionModule(JudgingAction):
    module = "gpu_verify"

    def call(self, task_vars: dict[str, Any] | None) -> dict[str, Any]:
        result = super().call(task_vars)
        if "health" in result:
            reasons = objections(result["health"], result["checks"])
            names = ", ".join(dict.fromkeys(check["name"] for check in result["checks"]))
            result["passed"] = not reasons
            result["failed"] = bool(reasons) and not self._task.check_mode
            result["msg"] = f"Not verified: {'; '.join(reasons)}" if reasons else f"Verified: {names}."
        return result


def objections(health: Health, checks: list[Check]) -> list[str]:
    reasons = [
        f"{finding['label']}{_on(finding['pci'])} calls for '{finding['action']}'"
        for finding in health["findings"]
        if finding["action"] != "none" and not finding["old"]
    ]
    reasons += [
        f"the {check['name']} check{_on(check['pci'])} "
        f"{'failed' if check['status'] == 'fail' else 'proved nothing'}: {check['detail']}"
        for check in checks
        if check["status"] != "pass"
    ]
    if health["unrestored"]:
        reasons.append("what a reset stopped or changed has not all been put back")
    return reasons


def _on(pci: str | None) -> str:
    return f" on {pci}" if pci else ""
