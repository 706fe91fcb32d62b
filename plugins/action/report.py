"""End a runbook: print its lines, publish its data as stats and write it as JSON."""

from __future__ import annotations

import json
import os
from pathlib import Path
from typing import Any

from ansible.errors import AnsibleActionFail
from ansible.plugins.action import ActionBase
from ansible.utils.display import Display

from ..module_utils.text import one_line

ARGUMENTS = {
    "name": {"type": "str", "required": True},
    "data": {"type": "dict"},
    "lines": {"type": "list", "elements": "str", "default": []},
    "path": {"type": "path"},
}


class ActionModule(ActionBase):
    _requires_connection = False

    def run(self, tmp: str | None = None, task_vars: dict[str, Any] | None = None) -> dict[str, Any]:
        super().run(tmp, task_vars)
        _, args = self.validate_argument_spec(ARGUMENTS)
        if args["lines"]:
            Display().display("\n" + "\n".join(one_line(line) for line in args["lines"]))
        if args["path"]:
            _write(Path(args["path"]), args["data"])
        if args["data"] is None:
            return {"changed": False}
        stats = {"data": {args["name"]: args["data"]}, "per_host": False, "aggregate": True}
        return {"changed": False, "lines": args["lines"], "ansible_stats": stats}


def _write(path: Path, data: dict[str, Any] | None) -> None:
    """Write the report or, given no data, only prove that it can be written."""
    if path.is_dir():
        raise AnsibleActionFail(f"Cannot write the report to {path}: it is a directory")
    if not os.access(path if path.exists() else path.parent, os.W_OK):
        raise AnsibleActionFail(f"Cannot write the report to {path}: its directory is missing or not writable")
    if data is not None:
        path.write_text(json.dumps(data, indent=2) + "\n", encoding="utf-8")
