"""What resets have handled in this boot. The kernel log never forgets a fault, so this has to."""

from __future__ import annotations

from typing import NamedTuple, TypedDict

from ..reboot import current_boot_id
from . import run_directory
from .journal import read_kernel_log
from .kernel_log import merge
from .model import Event, Reset

# What a GPU logs when the far end of one of its NVLinks goes down.
_LINK_XIDS = (74, *range(144, 151), 155)
# What being reset makes a GPU log: channel teardown, timeouts of a GSP that was stuck, and its new recovery action.
_TEARDOWN_XIDS = (45, 119, 120, 154)
# The journal stamps a kernel line when it gets round to reading it.
_JOURNAL_LAG_SECONDS = 1.0


class Disturbance(TypedDict):
    """When and where a successful reset made noise in the log."""

    start: float
    end: float
    gpus: list[str]
    all_gpus: bool


class Marks(NamedTuple):
    boot_id: str
    cursor: str | None
    events: list[Event]  # those up to the cursor that are still open
    resets: list[Reset]
    disturbance: Disturbance | None = None  # of the last one

    @property
    def mark(self) -> str:
        return f"{self.boot_id}:{len(self.resets)}"


def load() -> Marks:
    boot_id = current_boot_id()
    stored = run_directory.read(run_directory.MARKS)
    return Marks(**stored) if stored and stored["boot_id"] == boot_id else Marks(boot_id, None, [], [])


def store(marks: Marks) -> None:
    run_directory.write(run_directory.MARKS, marks._asdict())


def caught_up(marks: Marks, timeout: float) -> Marks:
    """Add what the kernel has logged since the cursor."""
    events, cursor = read_kernel_log(marks.cursor, timeout)
    events = [event for event in events if not (marks.disturbance and is_echo(event, marks.disturbance))]
    return marks._replace(cursor=cursor or marks.cursor, events=merge(marks.events, events))


def dismiss(before: float, timeout: float) -> None:
    """Count what was last logged before this time as handled, as after a repair by hand."""
    marks = caught_up(load(), timeout)
    store(marks._replace(events=[event for event in marks.events if (event["last_seen"] or 0) > before]))


def is_echo(event: Event, reset: Disturbance) -> bool:
    """Whether our own reset explains this event. Any other fault during a reset has survived it."""
    times = (event["first_seen"], event["last_seen"])
    if not all(seen is not None and reset["start"] <= seen <= reset["end"] + _JOURNAL_LAG_SECONDS for seen in times):
        return False
    if event["kind"] == "sxid":
        return reset["all_gpus"]
    return event["code"] in _LINK_XIDS or (event["code"] in _TEARDOWN_XIDS and event["pci"] in reset["gpus"])
