"""What resets have handled in this boot. The kernel log never forgets a fault, so this has to."""

from __future__ import annotations

from pathlib import Path
from typing import Collection, NamedTuple

from . import run_directory
from .journal import read_kernel_log
from .kernel_log import merge
from .model import Event, Reset

# What a GPU logs when the far end of one of its NVLinks goes down.
_LINK_XIDS = (74, *range(144, 151), 155)
# The journal stamps a kernel line when it gets round to reading it.
_JOURNAL_LAG_SECONDS = 1.0


class Marks(NamedTuple):
    boot_id: str
    cursor: str | None
    events: list[Event]  # those up to the cursor that are still open
    resets: list[Reset]
    links_down: tuple[float, float] = (0, 0)  # when the last reset had NVLinks down

    @property
    def mark(self) -> str:
        return f"{self.boot_id}:{len(self.resets)}"


def load() -> Marks:
    boot_id = Path("/proc/sys/kernel/random/boot_id").read_text().strip()
    stored = run_directory.read(run_directory.MARKS)
    return Marks(**stored) if stored and stored["boot_id"] == boot_id else Marks(boot_id, None, [], [])


def store(marks: Marks) -> None:
    run_directory.write(run_directory.MARKS, marks._asdict())


def caught_up(marks: Marks, timeout: float) -> Marks:
    """Add what the kernel has logged since the cursor."""
    events, cursor = read_kernel_log(marks.cursor, timeout)
    events = [event for event in events if not is_echo(event, marks.links_down)]
    return marks._replace(cursor=cursor or marks.cursor, events=merge(marks.events, events))


def with_links_down(marks: Marks, start: float, end: float) -> Marks:
    return marks._replace(links_down=(start, end + _JOURNAL_LAG_SECONDS))


def is_echo(event: Event, links_down: tuple[float, float]) -> bool:
    """Whether our own reset explains this event."""
    start, end = links_down
    return (
        event["kind"] == "xid"
        and event["code"] in _LINK_XIDS
        and all(seen is not None and start <= seen <= end for seen in (event["first_seen"], event["last_seen"]))
    )


def still_open(events: list[Event], reset: Collection[str], *, all_gpus: bool, observed_at: float) -> list[Event]:
    """The events that a successful reset of these addresses leaves open."""

    def is_handled(event: Event) -> bool:
        if not (all_gpus if event["kind"] == "sxid" else event["pci"] in reset):
            return False
        return (event["first_seen"] or 0) <= observed_at or not _needs_more_than_a_reset(event)

    return [event for event in events if not is_handled(event)]


def _needs_more_than_a_reset(event: Event) -> bool:
    from .verdict import judge_event  # the catalog takes long to compile, and is rarely needed here

    return judge_event(event) in ("reboot", "replace")
