"""The verdict on a saved log, as data and as a few plain lines."""

from __future__ import annotations

import functools
import gzip
import itertools
import re
import zlib
from pathlib import Path
from typing import Any, Iterable, Iterator, Mapping, Sequence

from ..errors import GpuopsError
from .kernel_log import BLOCK_SIZE, parse_log
from .model import Action, Event, Finding, Verdict
from .verdict import judge_log

_GZIP_MAGIC = b"\x1f\x8b"
_NOT_TEXT = re.compile("[\x01-\x08\x0e-\x1a\x1c-\x1f\x7f\ufffd]")
_MAX_LINES = 12

_REMEDIATE = "On a Slurm cluster: ansible-playbook remediate.yml -l NODE"
_NEXT_STEPS = {
    "none": "Nothing to do on the node.",
    "inspect": "Have a person look at the node. A reset or reboot is not known to cure this.",
    "reset": "Stop the work on {gpus}, then reset. " + _REMEDIATE,
    "reboot": "Drain the node and reboot it. If the fault stays, cycle its power.",
    "replace": "Keep the node out of service, run nvidia-bug-report.sh and ask for a replacement.",
}


class Triage(Verdict):
    events: list[Event]


def triage(
    chunks: Iterable[bytes],
    profile: str = "nvidia",
    rules: Sequence[Mapping[str, Any]] = (),
    unknown_action: Action = "inspect",
) -> Triage:
    judge_log([], profile, rules, unknown_action)  # refuse bad options before a long read
    events = parse_log(chunks)
    verdict = judge_log(events, profile, rules, unknown_action)
    return Triage(action=verdict["action"], events=events, findings=verdict["findings"])


def read_log(path: Path) -> Iterator[bytes]:
    """The text of a plain or gzipped log, in pieces."""
    try:
        with path.open("rb") as file:
            stream = gzip.GzipFile(fileobj=file) if file.peek(2).startswith(_GZIP_MAGIC) else file
            chunks = filter(None, map(_without_nuls, iter(functools.partial(stream.read, BLOCK_SIZE), b"")))
            start = next(chunks, b"")
            _require_text(path, start)
            yield from itertools.chain([start], chunks)
    except (EOFError, zlib.error, gzip.BadGzipFile):
        raise GpuopsError(
            f"The log {path} is a truncated or damaged gzip file. To judge what is left, unpack it with zcat"
        ) from None
    except OSError as error:
        raise GpuopsError(f"Cannot read the log {path}: {error.strerror}") from None


def summary(result: Triage) -> list[str]:
    """What was found, what it means and what to do next."""
    findings = result["findings"]
    lines = [_describe(finding) for finding in findings[:_MAX_LINES]] or ["No NVIDIA GPU fault is in this log."]
    if len(findings) > _MAX_LINES:
        lines.append(f"... and {len(findings) - _MAX_LINES} more, which -e report=PATH lists.")
    resets = [finding for finding in findings if finding["action"] == "reset"]
    gpus = "all GPUs"
    if all(finding["scope"] == "gpu" for finding in resets):
        addresses = sorted({str(finding["pci"]) for finding in resets})
        gpus = f"GPU {', '.join(addresses)}" if len(addresses) <= 4 else f"these {len(addresses)} GPUs"
    return [*lines, f"Action: {result['action']}. {_NEXT_STEPS[result['action']].format(gpus=gpus)}"]


def _describe(finding: Finding) -> str:
    place = {"gpu": f"GPU {finding['pci']}", "all_gpus": f"NVSwitch {finding['pci']}", "node": "Node"}[finding["scope"]]
    times = f" ({finding['count']:,} times)" if finding["count"] > 1 else ""
    source = ", by a site rule" if finding["source"] == "rule" else ""
    return f"{place}: {finding['label']}{times}, {finding['meaning']} -> {finding['action']}{source}"


def _without_nuls(chunk: bytes) -> bytes:
    """A crash leaves runs of NULs in a log, and UTF-16 is ASCII with NULs between the letters."""
    if b"\0" not in chunk:
        return chunk
    return re.sub(rb"\0{8,}", b"\n", chunk).replace(b"\0", b"") if chunk.strip(b"\0") else b""


def _require_text(path: Path, start: bytes) -> None:
    if len(start) < BLOCK_SIZE // 4 and not start.strip():
        raise GpuopsError(f"The log {path} is empty. Save one with: journalctl -k > kernel.log")
    if len(_NOT_TEXT.findall(start.decode(errors="replace"))) > len(start) / 10:
        raise GpuopsError(
            f"The log {path} is a binary file. Give text, plain or gzipped, such as the output of journalctl -k"
        )
