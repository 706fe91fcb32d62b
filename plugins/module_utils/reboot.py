"""Reboot the node that this runs on."""

from __future__ import annotations

from pathlib import Path

from .errors import GpuopsError
from .process import run
from .slurm.local import LocalSlurm

# A fixed name, so that systemd refuses a second order in the same boot.
_UNIT = "gpuops-reboot"
_SYSTEMD_SECONDS = 30


def current_boot_id() -> str:
    return Path("/proc/sys/kernel/random/boot_id").read_text().strip()


def is_due(boot_id: str, slurm: LocalSlurm) -> bool:
    if boot_id != current_boot_id() or _is_ordered():
        return False
    jobs = sorted(set(slurm.jobs_by_pid().values()))
    if jobs:
        raise GpuopsError(f"Slurm jobs still have processes on the node: {', '.join(map(str, jobs))}")
    return True


def start_reboot() -> None:
    """A second from now, which lets the answer get out."""
    timer = ["--on-active=1", "--timer-property=AccuracySec=100ms"]
    output = run(["systemd-run", f"--unit={_UNIT}", *timer, "systemctl", "reboot"], _SYSTEMD_SECONDS)
    if output.status and not _is_ordered():
        raise GpuopsError(f"Cannot order the reboot: {output.text}")


def _is_ordered() -> bool:
    return run(["systemctl", "is-active", "--quiet", f"{_UNIT}.timer"], _SYSTEMD_SECONDS).status == 0
