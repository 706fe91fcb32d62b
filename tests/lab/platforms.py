"""What sets a platform's cluster apart: node names, Slurm's settings and the files that its images carry."""

import json
from collections.abc import Mapping
from dataclasses import dataclass, field
from ipaddress import IPv4Address, IPv4Network

NETWORK = IPv4Network("10.77.0.0/16")
CONTROLLER = "ctl"
CONTROLLER_ADDRESS = NETWORK[10]

_FIRST_NODE = 11
_POWER_SCRIPTS = "/opt/parallelcluster/scripts/slurm"


@dataclass(frozen=True)
class Platform:
    nodes: Mapping[str, IPv4Address]
    is_cloud: bool = False
    """Slurm is in /opt/slurm, its nodes are CLOUD nodes, and a manager from managers.py looks after them."""
    settings: Mapping[str, object] = field(default_factory=dict)
    """For slurm.conf."""
    files: Mapping[str, str] = field(default_factory=dict)


def is_static(name: str) -> bool:
    return "-st-" in name


def _baremetal(count: int) -> Platform:
    return Platform({f"node{_FIRST_NODE + index}": address for index, address in enumerate(_addresses(count))})


def _parallelcluster(count: int) -> Platform:
    """Static and dynamic nodes alternate. The settings are the cookbook's, with shorter intervals."""
    nodes = {
        f"gpu-{'dy' if index % 2 else 'st'}-p5-{index // 2 + 1}": address
        for index, address in enumerate(_addresses(count))
    }
    settings = {
        "SlurmctldParameters": "idle_on_node_suspend,power_save_interval=1",
        "CommunicationParameters": "NoAddrCache",
        "TreeWidth": 65533,
        "PrivateData": "cloud",
        "ResumeProgram": f"{_POWER_SCRIPTS}/slurm_resume",
        "SuspendProgram": f"{_POWER_SCRIPTS}/slurm_suspend",
        "ResumeTimeout": 1800,
        "SuspendTimeout": 2,
        "SuspendTime": 600,
        "SuspendExcNodes": ",".join(filter(is_static, nodes)),
    }
    script = "#!/bin/sh\n# The lab's clustermgtd sees the node's new state, and does the work.\n"
    files = {
        "/etc/parallelcluster/slurm_plugin/parallelcluster_clustermgtd.conf": "[clustermgtd]\n",
        f"{_POWER_SCRIPTS}/slurm_resume": script,
        f"{_POWER_SCRIPTS}/slurm_suspend": script,
    }
    return Platform(nodes, True, settings, files)


def _hyperpod(count: int) -> Platform:
    nodes = {f"ip-{str(address).replace('.', '-')}": address for address in _addresses(count)}
    groups = {"controller-machine": [CONTROLLER_ADDRESS], "worker-group-1": list(nodes.values())}
    config = {
        "InstanceGroups": [
            {"Name": name, "Instances": [{"CustomerIpAddress": str(address)} for address in addresses]}
            for name, addresses in groups.items()
        ]
    }
    settings = {"CommunicationParameters": "NoAddrCache", "TreeWidth": 65533, "PrivateData": "cloud"}
    return Platform(nodes, True, settings, {"/opt/ml/config/resource_config.json": json.dumps(config)})


def _addresses(count: int) -> list[IPv4Address]:
    return [NETWORK[_FIRST_NODE + index] for index in range(count)]


PLATFORMS = {"baremetal": _baremetal, "parallelcluster": _parallelcluster, "hyperpod": _hyperpod}
