"""lsmod and modprobe, for nvidia_drm: it holds every GPU while no process does."""

import os
import sys

from .state import NODE, holders


def lsmod(_argv):
    print("Module                  Size  Used by")
    if NODE.on("nvidia_drm"):
        print("nvidia_drm            135168  0\nnvidia_modeset       1638400  1 nvidia_drm")
    if NODE["driver_version"]:
        users = "nvidia_uvm,nvidia_modeset" if NODE.on("nvidia_drm") else "nvidia_uvm"
        count = sum(map(len, holders().values())) + len(users.split(","))
        print(f"nvidia_uvm           2076672  0\nnvidia              14381056  {count} {users}")
    return 0


def modprobe(argv):
    unload = "-r" in argv or "--remove" in argv
    names = [word.replace("-", "_") for word in argv if not word.startswith("-") and "=" not in word]
    for name in names:
        if name != "nvidia_drm" or not NODE["driver_version"]:
            sys.exit(f"modprobe: FATAL: Module {name} not found in directory /lib/modules/{os.uname().release}")
        if os.geteuid():
            sys.exit(f"modprobe: ERROR: could not {'remove' if unload else 'insert'} '{name}': Operation not permitted")
        NODE.set(name, int(not unload), "reboot")
    return 0 if names else "modprobe: ERROR: missing parameters. See -h."
