"""Work out and apply the difference between a reservation and the options of `slurm_reservation`."""

from __future__ import annotations

import pwd
import re
from typing import Any, Mapping, NamedTuple, Sequence

from ..errors import GpuopsError
from ..text import one_line
from . import reservations, times
from .client import Slurm, SlurmError
from .nodes import read_nodes, resolve_all
from .reservations import Reservation

_RECURRING = frozenset({"HOURLY", "DAILY", "WEEKDAY", "WEEKEND", "WEEKLY"})
_PERMANENT = frozenset({"OVERLAP", "TIME_FLOAT", "NO_HOLD_JOBS_AFTER_END"})  # Slurm cannot take these off
_OTHER_FLAGS = {"MAINT", "IGNORE_JOBS", "FLEX", "MAGNETIC", "ANY_NODES", "STATIC", "PURGE_COMP", "USER_DELETE"}
_FLAGS = _RECURRING | _PERMANENT | _OTHER_FLAGS
_FLAG_SYNONYMS = {"MAINTENANCE": "MAINT", "STATIC_ALLOC": "STATIC", "LICENSE_ONLY": "ANY_NODES"}
_ACCESS = ("users", "accounts", "groups")


class Request(NamedTuple):
    """None leaves a setting as it is."""

    name: str
    nodes: tuple[str, ...] | None = None
    users: tuple[str, ...] | None = None
    accounts: tuple[str, ...] | None = None
    groups: tuple[str, ...] | None = None
    partition: str | None = None
    flags: frozenset[str] | None = None
    start: int | None = None
    delay: int = 0  # a start relative to now, which counts only at creation
    end: int | None = None
    minutes: int | None = None


def parse_request(params: Mapping[str, Any]) -> Request:
    """Everything but the nodes, which only Slurm can check."""
    reservations.check_name(params["name"])
    delay = times.seconds_from_now(params["start"] or "now")
    return Request(
        name=params["name"],
        users=_names(params["users"], "user"),
        accounts=_names(params["accounts"], "account"),
        groups=_names(params["groups"], "group"),
        partition=params["partition"] or None,
        flags=None if params["flags"] is None else frozenset(map(_flag, params["flags"])),
        start=times.moment(params["start"], "start") if delay is None else None,
        delay=delay or 0,
        end=times.moment(params["end"], "end") if params["end"] else None,
        minutes=times.duration_minutes(params["duration"]) if params["duration"] else None,
    )


def _names(names: Sequence[str] | None, kind: str) -> tuple[str, ...] | None:
    for name in names or ():
        if not re.fullmatch(r"-?\w[^\s,=]*", name):
            raise GpuopsError(f"Invalid {kind} name '{one_line(name, 80)}'")
    return None if names is None else tuple(dict.fromkeys(names))


def _flag(text: str) -> str:
    flag = _FLAG_SYNONYMS.get(text.upper(), text.upper())
    if flag not in _FLAGS:
        raise GpuopsError(f"Unknown flag '{one_line(text, 40)}'. The flags are {', '.join(sorted(_FLAGS)).lower()}.")
    return flag


def select_nodes(slurm: Slurm, names: Sequence[str] | None, partition: str | None) -> tuple[str, ...] | None:
    """Slurm's names. `ALL`, or a partition alone, is spelt out, so that it can be compared."""
    if names is None and not partition:
        return None
    nodes = read_nodes(slurm)
    members = tuple(name for name, node in nodes.items() if not partition or partition in node.partitions)
    if partition and not members:
        raise GpuopsError(f"Slurm has no nodes in a partition {one_line(partition, 80)}")
    if names is None or [name.upper() for name in names] == ["ALL"]:
        return members
    return tuple(node.name for node in resolve_all(nodes, names))


def plan(request: Request, current: Reservation | None, now: int) -> Reservation:
    """The reservation as it should be."""
    wanted = _updated(request, current, now) if current else _new(request, now)
    if wanted.users and wanted.groups:
        raise GpuopsError("A reservation has users or groups, not both. Set one of them to an empty list.")
    if not (wanted.users or wanted.accounts or wanted.groups):
        raise GpuopsError("A reservation needs users, accounts or groups")
    if len(wanted.flags & _RECURRING) > 1:
        raise GpuopsError("A reservation can recur in only one way")
    if wanted.end <= max(wanted.start, now) and (not current or wanted.end != current.end):
        raise GpuopsError(f"Reservation {wanted.name} would end before it starts, or in the past")
    return wanted


def _new(request: Request, now: int) -> Reservation:
    if not request.nodes:
        raise GpuopsError(f"Reservation {request.name} does not exist. To create it, give nodes or a partition.")
    flags = request.flags or frozenset()
    start = request.start or now + request.delay
    if start < now and flags & _RECURRING:
        raise GpuopsError("A new recurring reservation cannot start in the past")
    nobody_named = (request.users, request.accounts, request.groups) == (None, None, None)
    return Reservation(
        name=request.name,
        nodes=request.nodes,
        users=("root",) if nobody_named else request.users or (),
        accounts=request.accounts or (),
        groups=request.groups or (),
        partition=request.partition,
        flags=flags,
        start=max(start, now),
        end=request.end or start + 60 * (request.minutes or times.INFINITE_MINUTES),
        active=start <= now,
    )


def _updated(request: Request, current: Reservation, now: int) -> Reservation:
    given = {key: value for key in ("nodes", "partition", *_ACCESS) if (value := getattr(request, key)) is not None}
    flags = current.flags
    if request.flags is not None:
        if stuck := (current.flags & _PERMANENT) - request.flags:
            raise GpuopsError(f"Slurm cannot remove the flag {min(stuck).lower()}. Delete the reservation first.")
        kept = {flag for flag in current.flags if _bare(flag) not in _FLAGS or _bare(flag) in request.flags}
        flags = frozenset(kept | (request.flags - set(map(_bare, kept))))
    start, end = _period(request, current, now)
    return current._replace(**given, flags=flags, start=start, end=end)


def _bare(flag: str) -> str:
    return flag.partition("=")[0]  # PURGE_COMP=00:05:00


def _period(request: Request, current: Reservation, now: int) -> tuple[int, int]:
    start = request.start or current.start
    length = 60 * request.minutes if request.minutes else current.end - current.start
    if current.flags & _RECURRING and start < now:  # Slurm has moved it on since its first occurrence
        if request.end and request.start:
            length = request.end - request.start
        return current.start, current.start + length
    if current.start <= now < start:
        raise GpuopsError(f"Reservation {current.name} has already started, so its start cannot move")
    if current.start <= now:
        return current.start, request.end or (start + length if request.minutes else current.end)
    return max(start, now), request.end or start + length


def changes(request: Request, current: Reservation, wanted: Reservation) -> list[str]:
    """The arguments of `scontrol update`, for only what differs."""
    settings = [
        f"{key}={','.join(getattr(wanted, key))}"
        for key in ("nodes", *_ACCESS)
        if set(getattr(wanted, key)) != set(getattr(current, key))
    ]
    flags = [f"-{_bare(flag)}" for flag in sorted(current.flags - wanted.flags)]
    flags += [f"+{flag}" for flag in sorted(wanted.flags - current.flags)]
    if flags:
        settings.append(f"flags={','.join(flags)}")
    if wanted.partition != current.partition:
        settings.append(f"partitionname={wanted.partition}")
    if wanted.start != current.start:
        settings.append(f"starttime=uts{wanted.start}")
    if (wanted.start, wanted.end) != (current.start, current.end):
        # Updating an active reservation moves the start that Slurm shows. Only Slurm still knows the true one.
        from_true_start = request.minutes and not request.start
        settings.append(f"duration={request.minutes}" if from_true_start else f"endtime=uts{wanted.end}")
    return settings


def apply(slurm: Slurm, request: Request, current: Reservation | None, wanted: Reservation) -> None:
    try:
        if current:
            slurm.run("scontrol", "update", f"reservationname={wanted.name}", *changes(request, current, wanted))
        elif not _create(slurm, request, wanted):
            raise GpuopsError(f"Somebody else has just created reservation {wanted.name}")
    except SlurmError as error:
        # Slurm has the same words for an unknown user as for a caller without permission.
        unknown = [user for user in wanted.users if "Invalid user id" in str(error) and not _is_user(user.lstrip("-"))]
        if unknown:
            raise GpuopsError(f"Unknown user {one_line(', '.join(unknown), 200)}") from error
        raise


def _create(slurm: Slurm, request: Request, wanted: Reservation) -> bool:
    # Slurm's own "now" is used where one is meant: the clocks may differ, and TIME_FLOAT needs it.
    relative = request.start is None or wanted.active
    return reservations.create(
        slurm,
        wanted.name,
        wanted.nodes,
        users=wanted.users,
        accounts=wanted.accounts,
        groups=wanted.groups,
        partition=wanted.partition,
        flags=sorted(wanted.flags),
        start=f"now+{request.delay}" if relative else f"uts{wanted.start}",
        duration=str((wanted.end - wanted.start) // 60),
        end=f"uts{wanted.end}" if request.end or request.start else None,
    )


def _is_user(name: str) -> bool:
    try:
        pwd.getpwnam(name)
    except KeyError:
        return name.isdecimal()
    return True


def describe(reservation: Reservation | None) -> dict[str, Any]:
    values = reservation._asdict() if reservation else {}
    return {key: sorted(value) if isinstance(value, (tuple, frozenset)) else value for key, value in values.items()}
