"""Read, create and delete reservations."""

from __future__ import annotations

import re
import time
from typing import NamedTuple, Sequence

from ..errors import GpuopsError
from ..text import one_line
from . import fields
from .client import Slurm, SlurmError
from .hostlist import expand

_IN_USE_SECONDS = 3  # a job that has just ended still counts for a moment


class Reservation(NamedTuple):
    name: str
    nodes: tuple[str, ...]
    users: tuple[str, ...]
    accounts: tuple[str, ...]
    flags: frozenset[str]  # in upper case, with those that Slurm adds itself
    start: int
    end: int
    groups: tuple[str, ...] = ()
    partition: str | None = None
    active: bool = True


def parse_reservations(text: str) -> dict[str, Reservation]:
    return {found.name: found for found in map(_parse_reservation, fields.records(text, "ReservationName"))}


def _parse_reservation(record: str) -> Reservation:
    name, _, rest = record.partition("=")[2].partition(" StartTime=")  # other people's names may hold spaces
    values = fields.pairs(f"StartTime={rest}")
    return Reservation(
        name=name,
        nodes=tuple(expand(fields.optional(values.get("Nodes")) or "")),
        users=fields.items(values.get("Users")),
        accounts=fields.items(values.get("Accounts")),
        flags=frozenset(fields.items(values.get("Flags"))),
        start=fields.timestamp(values["StartTime"]) or 0,
        end=fields.timestamp(values.get("EndTime")) or 0,
        groups=fields.items(values.get("Groups")),
        partition=fields.optional(values.get("PartitionName")),
        active=values.get("State") == "ACTIVE",
    )


def read_reservations(slurm: Slurm) -> dict[str, Reservation]:
    return parse_reservations(slurm.run("scontrol", "show", "reservation"))


def check_name(name: str) -> None:
    """Slurm takes any name, even one that its own commands can then not select."""
    if not re.fullmatch(r"\w[\w.+:@-]{0,254}", name, re.ASCII):
        raise GpuopsError(
            f"Invalid reservation name '{one_line(name, 80)}': use up to 255 letters, digits and _ . + : @ -"
        )


def create(
    slurm: Slurm,
    name: str,
    nodes: Sequence[str],
    users: Sequence[str] = ("root",),
    flags: Sequence[str] = (),
    start: str = "now",
    duration: str = "infinite",
    accounts: Sequence[str] = (),
    groups: Sequence[str] = (),
    partition: str | None = None,
    end: str | None = None,
) -> bool:
    """False if the name is taken. Of any number of callers exactly one succeeds, so a name can serve as a lock."""
    check_name(name)
    lists = {"nodes": nodes, "users": users, "accounts": accounts, "groups": groups, "flags": flags}
    settings = {
        "reservationname": name,
        "starttime": start,
        "duration": None if end else duration,
        "endtime": end,
        "partitionname": partition,
        **{key: ",".join(values) for key, values in lists.items()},
    }
    try:
        slurm.run("scontrol", "create", "reservation", *(f"{key}={value}" for key, value in settings.items() if value))
    except SlurmError as error:
        if "Duplicate reservation name" in str(error):
            return False
        raise
    return True


def delete(slurm: Slurm, name: str) -> bool:
    """False if it was already gone."""
    deadline = time.monotonic() + _IN_USE_SECONDS
    while True:
        try:
            slurm.run("scontrol", "delete", f"reservationname={name}")
        except SlurmError as error:
            if "reservation is invalid" in str(error):
                return False
            if "is in use" not in str(error) or time.monotonic() > deadline:
                raise
            time.sleep(0.2)
        else:
            return True
