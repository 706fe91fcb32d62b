"""Small jobs of our own, which prove that a node works through Slurm."""

from __future__ import annotations

import re
from typing import Sequence

from .client import Slurm, SlurmError
from .nodes import Node
from .squeue import query

JOB_NAME = "gpuops-test"

_HOST_KEY = re.compile(r"(?m)^((?:ssh-ed25519|ecdsa-sha2-nistp\d+|ssh-rsa) [A-Za-z0-9+/=]+)")


def submit(slurm: Slurm, where: Sequence[str]) -> str:
    """Queue a one-GPU job that fails unless it sees its GPU. Returns its id."""
    options = ("--parsable", "--no-requeue", "--gres=gpu:1", "--output=/dev/null", "--wrap=nvidia-smi -L")
    return slurm.run("sbatch", *where, *options).strip().partition(";")[0]


def state(slurm: Slurm, job: str) -> str | None:
    """None once Slurm has forgotten the job."""
    rows = query(slurm, ["State"], f"--jobs={job}", "--states=all")
    return rows[0]["State"] if rows else None


def cancel_all(slurm: Slurm, reservation: str) -> None:
    slurm.run("scancel", f"--name={JOB_NAME}", "--user=root", f"--reservation={reservation}")


def read_host_key(slurm: Slurm, where: Sequence[str]) -> str:
    """A node's public ssh key, vouched for by Slurm's own authentication.

    It takes an allocation: only with one does srun learn a node's new address from the controller.
    """
    script = "cat /etc/ssh/ssh_host_ed25519_key.pub || cat /etc/ssh/ssh_host_*_key.pub"
    output = slurm.run("srun", *where, "--immediate=20", "/bin/sh", "-c", script)
    match = _HOST_KEY.search(output)
    if not match:
        raise SlurmError("The node has no ssh host key in /etc/ssh")
    return match[1]


def placement(node: Node, reservation: str) -> list[str]:
    where = (f"--reservation={reservation}", f"--nodelist={node.name}", f"--partition={','.join(node.partitions)}")
    return [*where, f"--job-name={JOB_NAME}", "--time=2", "--chdir=/", "--export=PATH"]
