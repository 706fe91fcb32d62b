"""Have Ansible pack the modules of later tasks while this task waits for its host.

Ansible packs each module on first use, in about 0.2 s, and keeps the result for the run. For a repair that is time in
which the node is out of service. If this fails, the later task packs its module as usual.
"""

from __future__ import annotations

import os
import sys
from typing import Any, Mapping, Sequence

from ansible.plugins.action import ActionBase


def prebuild(action: ActionBase, modules: Sequence[str], task_vars: Mapping[str, Any]) -> None:
    if not modules or os.fork():
        return
    try:
        # The cached part does not depend on the interpreter, and naming one keeps Ansible off the connection.
        variables = {**task_vars, "ansible_python_interpreter": sys.executable}
        for module in modules:
            ActionBase._configure_module(action, f"gpuops.cluster.{module}", {}, variables)
    finally:
        os._exit(0)
