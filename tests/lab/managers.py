"""Stand-ins for the node managers of ParallelCluster and HyperPod. Each polls Slurm, and logs what it does.

They run outside the nodes, as they need the lab's power switches. docs/lab.md gives their sources.
"""

import json
import sys
import time
from collections.abc import Mapping

from .driver import Lab
from .host import LabError
from .platforms import NETWORK, is_static

_POLL_SECONDS = 1
# A real instance boots for longer than its manager takes to poll again, and their rules depend on that.
_LAUNCH_POLLS = 2
_FIRST_REPLACEMENT = 100 * 256 + 1


class Node:
    def __init__(self, fields: Mapping[str, str]) -> None:
        self.name = fields["NodeName"]
        self.state = set(fields["State"].split("+"))
        self.reason = fields.get("Reason", "")
        self.has_address = fields["NodeAddr"] != self.name
        self.slurmd_start = fields["SlurmdStartTime"]

    def has(self, *flags: str) -> bool:
        return not self.state.isdisjoint(flags)


class Manager:
    def __init__(self, lab: Lab) -> None:
        self._lab = lab
        self._launches = 0
        self._pending: dict[str, tuple[int, str]] = {}  # polls until power-on, and the address
        self._awaited: dict[str, str] = {}  # when the slurmd before the awaited one started

    def poll(self) -> None:
        for name, (polls, address) in list(self._pending.items()):
            self._pending[name] = (polls - 1, address)
            if polls == 1:
                del self._pending[name]
                self._lab.launch(name, address)
        for fields in self._lab.nodes().values():
            self._tend(Node(fields))

    def _tend(self, node: Node) -> None:
        raise NotImplementedError

    def _has_come_up(self, node: Node) -> bool:
        return node.name in self._awaited and node.slurmd_start not in ("None", self._awaited[node.name])

    def _launch(self, node: Node) -> None:
        address = str(NETWORK[_FIRST_REPLACEMENT + self._launches])
        self._launches += 1
        self._log("launch", node)
        self._update(node, f"nodeaddr={address}")
        self._pending[node.name] = (_LAUNCH_POLLS, address)
        self._awaited[node.name] = node.slurmd_start

    def _terminate(self, node: Node) -> None:
        self._log("terminate", node)
        self._pending.pop(node.name, None)
        self._awaited.pop(node.name, None)
        self._lab.terminate(node.name)

    def _update(self, node: Node, *settings: str) -> None:
        self._lab.slurm("scontrol", "update", f"nodename={node.name}", *settings, check=False)

    def _log(self, action: str, node: Node) -> None:
        event = {"action": action, "node": node.name, "state": sorted(node.state), "reason": node.reason}
        print(json.dumps({"time": time.time(), **event}), flush=True)


class Clustermgtd(Manager):
    """ParallelCluster's. It judges a node by its state flags, and never reads the reason."""

    def __init__(self, lab: Lab) -> None:
        super().__init__(lab)
        self._in_replacement: set[str] = set()

    def _tend(self, node: Node) -> None:
        if self._has_come_up(node):
            del self._awaited[node.name]
            if is_static(node.name):  # the last step of a real instance's own set-up
                self._update(node, "state=resume", "reason=Node start up")
                return
        is_up = not (node.has("DRAIN", "POWERING_DOWN") or _is_down(node))
        # So under a maintenance reservation, a replacement that is still booting is terminated in its turn.
        if is_up or {"MAINTENANCE", "RESERVED"} <= node.state:
            self._in_replacement.discard(node.name)
        if node.name in self._in_replacement:
            return
        if node.has_address and node.has("POWERING_DOWN", "POWERED_DOWN") and not node.has("POWERING_UP"):
            self._discard(node)
        elif is_static(node.name):
            if _is_unhealthy(node) or not node.has_address:
                self._discard(node, "state=down", "reason=Static node maintenance: unhealthy node is being replaced")
                self._launch(node)
                self._in_replacement.add(node.name)
        elif _is_unhealthy(node):
            self._discard(node, "state=power_down_force", "reason=Scheduler health check failed")
        elif node.has("POWERING_UP") and not node.has_address:
            self._launch(node)

    def _discard(self, node: Node, *settings: str) -> None:
        self._update(node, f"nodeaddr={node.name}", f"nodehostname={node.name}", *settings)
        if node.has_address:
            self._terminate(node)


def _is_down(node: Node) -> bool:
    is_on_its_way_off = node.has("POWERING_DOWN") or (node.has("POWER_DOWN") and not node.has("POWERED_DOWN"))
    return node.has("DOWN") and not is_on_its_way_off


def _is_unhealthy(node: Node) -> bool:
    if node.has("REBOOT_REQUESTED", "REBOOT_ISSUED"):
        return False
    is_drained = {"IDLE", "DRAIN"} <= node.state and not node.has("COMPLETING", "POWER_DOWN")
    return is_drained or _is_down(node)


class HyperPodAgent(Manager):
    """It acts on two exact reasons, once the node is empty, and resumes the node when slurmd is back."""

    def _tend(self, node: Node) -> None:
        if self._has_come_up(node):
            del self._awaited[node.name]
            self._update(node, "state=resume")
        elif node.name in self._awaited or not node.has("FAIL", "DOWN") or node.has("ALLOCATED", "MIXED", "COMPLETING"):
            return
        elif node.reason == "Action:Replace":
            self._terminate(node)
            self._launch(node)
        elif node.reason == "Action:Reboot":
            self._log("reboot", node)
            self._awaited[node.name] = node.slurmd_start
            if self._lab.boot_id(node.name):
                self._lab.run(node.name, "systemctl", "reboot", check=False)
            else:  # EC2 falls back on a hard reboot
                self._lab.power(node.name, "cycle")


def main(platform: str, lab: str) -> None:
    manager = {"parallelcluster": Clustermgtd, "hyperpod": HyperPodAgent}[platform](Lab(lab))
    while True:
        try:
            manager.poll()
        except LabError as error:  # such as a stopped slurmctld
            print(error, file=sys.stderr, flush=True)
        time.sleep(_POLL_SECONDS)


if __name__ == "__main__":
    main(*sys.argv[1:])
