"""The options of every module that talks to Slurm. The doc fragment `slurm` describes them."""

from __future__ import annotations

from typing import Any, Mapping

from .client import Slurm

SLURM_ARGUMENTS: dict[str, dict[str, Any]] = {
    "slurm_bin_dir": {"type": "path"},
    "slurm_conf": {"type": "path"},
    "slurm_command_prefix": {"type": "list", "elements": "str", "default": []},
}


def connect(params: Mapping[str, Any]) -> Slurm:
    prefix = [word for word in params["slurm_command_prefix"] or () if word]
    if len(prefix) == 1:  # Ansible makes a list of one item from the string "sudo -n"
        prefix = prefix[0].split()
    return Slurm(params["slurm_bin_dir"] or None, params["slurm_conf"] or None, prefix)
