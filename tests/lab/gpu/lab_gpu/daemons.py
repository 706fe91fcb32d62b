"""The services that keep device files open."""

import _signal  # these two are what `signal` and `socket` wrap; every node runs two daemons
import _socket
import os
import sys

from .state import GPUS, NODE, PERSISTENCE_SOCKET, present, remove


def _require_driver():
    if not NODE["driver_version"] or NODE["driver"] == "mismatch":
        sys.exit("Failed to query NVIDIA devices: no driver of this version is loaded")


def _report_ready():
    address = os.environ["NOTIFY_SOCKET"]
    systemd = _socket.socket(_socket.AF_UNIX, _socket.SOCK_DGRAM)
    systemd.sendto(b"READY=1", address)
    systemd.close()


def _hold_all(role):
    _require_driver()
    for gpu in present():
        gpu.open()
    NODE.set(role, os.getpid(), "reboot")  # the unit removes it
    _report_ready()
    _signal.pause()


def fabric_manager(_argv):
    _hold_all("fabric_manager")


def host_engine(_argv):
    _hold_all("host_engine")


def persistence(_argv):
    """Turn persistence mode on at start and off at stop, and hold each GPU for as long as it is on."""
    _require_driver()
    os.makedirs(os.path.dirname(PERSISTENCE_SOCKET), exist_ok=True)
    remove(PERSISTENCE_SOCKET)
    listener = _socket.socket(_socket.AF_UNIX)
    listener.bind(PERSISTENCE_SOCKET)
    listener.listen()
    _signal.signal(_signal.SIGTERM, lambda *_: sys.exit(0))
    held = {gpu: gpu.open() for gpu in present()}
    try:
        for gpu in held:
            gpu.set("persistence", 1, "reboot")
        _report_ready()
        while True:
            client, _ = listener._accept()
            os.read(client, 1)
            for gpu in GPUS:
                if gpu.on("persistence") and gpu not in held:
                    held[gpu] = gpu.open()
                elif not gpu.on("persistence") and gpu in held:
                    os.close(held.pop(gpu))
            os.close(client)
    finally:
        for gpu in held:
            gpu.set("persistence", 0, "reboot")
