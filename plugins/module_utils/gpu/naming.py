"""Find a GPU by UUID, PCI address or index, and name it for people."""

from __future__ import annotations

import re
from typing import Iterable, Sequence

from ..errors import GpuopsError
from ..text import one_line
from . import messages
from .model import Gpu

_ADDRESS = re.compile(r"(?:pci:)?(?:([0-9a-f]{1,8}):)?([0-9a-f]{2}):([0-9a-f]{2})(?:\.0)?", re.IGNORECASE)


def pci_address(text: str) -> str | None:
    """The kernel's Xid form of an address as lspci, sysfs, NVML or the log writes it."""
    match = _ADDRESS.fullmatch(text)
    return messages.pci_address(":".join(match.groups("0")).encode()) if match else None


def label(gpu: Gpu) -> str:
    return f"GPU {gpu['pci']}" if gpu["index"] is None else f"GPU {gpu['index']} ({gpu['pci']})"


def labels(gpus: Iterable[Gpu]) -> str:
    return ", ".join(map(label, gpus))


def select(gpus: Sequence[Gpu], names: Sequence[object]) -> list[Gpu]:
    """The named GPUs, each once, in the node's order."""
    if list(names) == ["all"]:
        return list(gpus)
    chosen = {_find(gpus, str(name).strip())["pci"] for name in names}
    return [gpu for gpu in gpus if gpu["pci"] in chosen]


def _find(gpus: Sequence[Gpu], name: str) -> Gpu:
    wanted = pci_address(name) or name.lower()
    for gpu in gpus:
        if wanted in (str(known).lower() for known in (gpu["pci"], gpu["uuid"], gpu["index"]) if known is not None):
            return gpu
    raise GpuopsError(
        f"No GPU here has the UUID, PCI address or index '{one_line(name, 60)}'. "
        f"This node has: {labels(gpus) or 'none'}."
    )
