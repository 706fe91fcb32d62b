"""nvidia-smi --gpu-reset."""

import os
import time

from . import faults, reset_log
from .smi import SmiError, attach
from .state import NODE, holders, present

CULPRITS = (
    "by one or more other processes (e.g., Fabric Manager, CUDA application, graphics application such as an X server, "
    "or a monitoring application such as another instance of nvidia-smi)."
)


def reset(gpus):
    attempt = reset_log.begin(gpus)
    try:
        _check_allowed(gpus)
        _check_idle(gpus)
        _perform(gpus)
    except SmiError as error:
        reset_log.end(attempt, error.outcome)
        raise
    reset_log.end(attempt, "done")
    print("All done.")
    return 0


def _refusal(reasons):
    return "\n  ".join(["The following GPUs could not be reset:", *reasons])


def _resets_alone():
    topology = NODE["topology"] or "hopper"
    return topology == "hopper" or (topology == "ampere" and NODE.on("fabric_manager"))


def _check_allowed(gpus):
    if os.geteuid():
        raise SmiError(_refusal(f"GPU {gpu.bus_id}: Insufficient Permissions" for gpu in gpus), 4, "no_permission")
    for gpu in gpus:
        attach(gpu)
    if unsupported := [gpu for gpu in gpus if gpu["reset"] == "unsupported"]:
        raise SmiError(_refusal(f"GPU {gpu.bus_id}: Not Supported" for gpu in unsupported), 3, "unsupported")
    if not _resets_alone() and (peers := [gpu for gpu in present() if gpu not in gpus]):
        raise SmiError(_refusal(f"Unlisted GPU {gpu.bus_id}: Not Supported" for gpu in peers), 3, "needs_all")


def _check_idle(gpus):
    open_in, harmless = holders(), {os.getpid(), NODE.number("fabric_manager")}
    busy = [gpu for gpu in gpus if NODE.on("nvidia_drm") or gpu.on("persistence") or open_in[gpu.device] - harmless]
    if busy:
        subject, them = ("device is", "this device") if len(busy) == 1 else ("devices are", "these devices")
        raise SmiError(
            _refusal(f"GPU {gpu.bus_id}: In use by another client" for gpu in busy)
            + f"\n\n{len(busy)} {subject} currently being used {CULPRITS} Please first kill all processes using {them}"
            " and all compute applications running in the system.",
            255,
            "in_use",
        )


def _perform(gpus):
    time.sleep(max(float(gpu["reset_seconds"] or 0) for gpu in gpus))
    for gpu in gpus:
        gpu.hang_while("reset", ("hang", "stuck"))
    if failed := [gpu for gpu in gpus if gpu["reset"] == "fail"]:
        raise SmiError(_refusal(f"GPU {gpu.bus_id}: Unknown Error" for gpu in failed), 255, "failed")
    for gpu in gpus:
        faults.happen(gpu, {"xid": 45, "process": "nvidia-smi", "pid": os.getpid()})
        for key in gpu.names("reset"):
            gpu.unset(key)
        faults.recur(gpu)
        faults.strike(gpu, "reset")
        print(f"GPU {gpu.bus_id} was successfully reset.")
