"""The nvidia-smi client. NVML has no call that resets a GPU."""

from __future__ import annotations

from typing import Literal, NamedTuple, Sequence

from ..errors import GpuopsError
from ..process import DeadlineError, find_program, run
from ..text import one_line


class Reply(NamedTuple):
    kind: Literal["done", "in_use", "needs_all", "failed"]
    detail: str


def require() -> None:
    if find_program("nvidia-smi") is None:
        raise GpuopsError("nvidia-smi is missing, and nothing else can reset a GPU. Install the driver's utilities.")


def reset(addresses: Sequence[str] | None, timeout: float) -> Reply:
    """None resets every GPU, and the NVSwitches with them."""
    selection = [] if addresses is None else ["-i", ",".join(f"{address}.0" for address in addresses)]
    try:
        output = run(["nvidia-smi", "--gpu-reset", *selection], timeout)
    except DeadlineError as error:
        return Reply("failed", f"the reset hung: {error}")
    return parse_reset(output.status, output.text)


def parse_reset(status: int, text: str) -> Reply:
    """The exit status does not tell refusals apart, and "All done." also follows some of them."""
    detail = one_line(" ".join(text.strip().split("\n\n")[0].split()), 300) or f"nvidia-smi exited with {status}"
    if "Unlisted GPU" in text:
        return Reply("needs_all", detail)
    if "in use by another" in text.lower():
        return Reply("in_use", detail)
    succeeded = status == 0 and "successfully reset" in text and "could not be reset" not in text
    return Reply("done" if succeeded else "failed", detail)
