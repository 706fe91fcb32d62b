"""What every GPU module needs before it starts, and the options that they share."""

from __future__ import annotations

import os
from typing import Any, Mapping, NamedTuple

from ..errors import GpuopsError
from ..slurm.local import LocalSlurm
from .nvml import load_binding

NODE_ARGUMENTS: dict[str, dict[str, Any]] = {
    "timeout": {"type": "float", "default": 30},
    "lock_timeout": {"type": "float", "default": 300},
    "slurm_bin_dir": {"type": "path"},
    "slurm_conf": {"type": "path"},
    "pynvml_source": {"type": "str", "no_log": True},
}

_LONGEST_WAIT = 7 * 24 * 3600


class Node(NamedTuple):
    slurm: LocalSlurm
    timeout: float
    lock_timeout: float


def open_node(params: Mapping[str, Any]) -> Node:
    for name, seconds in params.items():
        if name.endswith("timeout") and not 0 < seconds <= _LONGEST_WAIT:
            raise GpuopsError(f"{name} must be above 0 and at most {_LONGEST_WAIT} seconds, not {seconds:g}.")
        if name.endswith("wait") and not 0 <= seconds <= _LONGEST_WAIT:
            raise GpuopsError(f"{name} must be from 0 to {_LONGEST_WAIT} seconds, not {seconds:g}.")
    if os.geteuid() != 0:
        raise GpuopsError("Reading the kernel log and the GPUs' holders needs root. Set `become: true`.")
    load_binding(params["pynvml_source"])
    slurm = LocalSlurm(params["slurm_bin_dir"] or None, params["slurm_conf"] or None)
    return Node(slurm, params["timeout"], params["lock_timeout"])
