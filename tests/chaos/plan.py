"""What a round does, from its seed alone."""

import random
from dataclasses import dataclass
from typing import NamedTuple


class Fault(NamedTuple):
    name: str
    options: tuple[str, ...]  # of `lab-gpu fault`
    resets: int
    reboots: int
    curable: bool = True


CURED_BY_RESET = Fault("reset cures", ("--xid=95",), resets=1, reboots=0)
SURVIVES_RESET = Fault("survives reset", ("--xid=95", "--survives=reset"), resets=1, reboots=1)
OFF_THE_BUS = Fault("Xid 79", ("--xid=79",), resets=0, reboots=1)
SURVIVES_REBOOT = Fault("survives reboot", ("--xid=95", "--survives=reboot"), resets=1, reboots=1, curable=False)
FAULTS = (CURED_BY_RESET, SURVIVES_RESET, OFF_THE_BUS, SURVIVES_REBOOT)

DISTURBANCES = (
    "kill run",
    "kill module",
    "kill both",
    "cut node",
    "cut Slurm host",
    "stop slurmctld",
    "second run",
    "admin drains",
)

# The call that marks each step, as a shell pattern over the wrapper's log.
STEPS = {
    "observe": "node* before journalctl *",
    "take slot": "ctl before scontrol create *gpuops-slot-*",
    "reserve": "ctl before scontrol create *gpuops-node*",
    "drain": "ctl before scontrol update *state=DRAIN*",
    "requeue": "ctl before scontrol requeue *",
    "stop DCGM": "node* before systemctl stop *",
    "reset": "node* before nvidia-smi --gpu-reset*",
    "start DCGM": "node* before systemctl start *",
    "reboot": "ctl before scontrol reboot *",
    "verify": "node* before site-check*",
    "bug report": "node* before nvidia-bug-report.sh *",
    "resume": "ctl before scontrol update *state=RESUME*",
    "test job": "ctl before sbatch *",
    "unreserve": "ctl before scontrol delete *gpuops-node*",
    "free slot": "ctl before scontrol delete *gpuops-slot-*",
}

_ANY_MOMENT = "."
_BETWEEN_MODULES = " before python3"
# Slurm has no compare-and-set, so a drain between the last reading of a node and the write cannot be seen.
_OUTSIDE_A_WRITE = "^ctl (?!after scontrol show node|before scontrol update nodename)|^node"


class Point(NamedTuple):
    """From the step's call on, the moment with this number among those that match `wanted`. 0 is the first."""

    step: str
    wanted: str
    offset: int

    def __str__(self) -> str:
        return f"{self.step}+{self.offset}{' modules' * (self.wanted == _BETWEEN_MODULES)}"


@dataclass(frozen=True)
class Plan:
    seed: int
    fault: Fault
    capped: bool  # two faulty nodes under a cap of one
    victim: bool  # a job runs on the failed GPU
    bystanders: int
    dcgm: bool
    settings: tuple[tuple[str, str], ...]  # options of nvidia-smi for the failed GPU
    disturbance: str
    point: Point
    seconds: int  # the longest that an outage lasts, or that the first of two runs is held

    @property
    def nodes(self) -> tuple[str, ...]:
        return ("node11", "node12") if self.capped else ("node11",)

    @property
    def situation(self) -> str:
        return self.fault.name + ", cap 1" * self.capped


def draw(seed: int) -> Plan:
    """Consecutive seeds take the disturbances in turn."""
    dice = random.Random(seed)
    disturbance = DISTURBANCES[seed % len(DISTURBANCES)]
    (fault,) = dice.choices(FAULTS, weights=(5, 2, 2, 1.5))
    victim, dcgm = dice.random() < 0.75, dice.random() < 0.6
    step = dice.choice(_steps(fault, victim, dcgm))
    return Plan(
        seed=seed,
        fault=fault,
        capped=fault in (CURED_BY_RESET, OFF_THE_BUS) and dice.random() < 0.2,
        victim=victim,
        bystanders=dice.randint(1, 2),
        dcgm=dcgm,
        settings=tuple(each for each in (("-c", "EXCLUSIVE_PROCESS"), ("-pl", "400")) if dice.random() < 0.5),
        disturbance=disturbance,
        point=_point(dice, step, disturbance),
        seconds=dice.choice((1, 3, 8) if disturbance == "second run" else (3, 15)),
    )


def _steps(fault: Fault, victim: bool, dcgm: bool) -> list[str]:
    """Those that this repair takes. The riskiest and the rarest count more than once."""
    return [
        *("observe", "take slot", "reserve", "drain"),
        *["requeue"] * 2 * victim,
        *["reset"] * 2 * fault.resets,
        *["stop DCGM", "start DCGM"] * (dcgm and fault.resets),
        *["reboot"] * 2 * fault.reboots,
        *["test job"] * (fault.curable and fault.reboots),
        *(("verify", "resume", "unreserve", "free slot") if fault.curable else ("bug report",) * 4),
    ]


def _point(dice: random.Random, step: str, disturbance: str) -> Point:
    if disturbance == "cut node" and step == "reboot":
        return Point(step, _ANY_MOMENT, 0)  # any later, and the node is going down by itself
    is_last_module = step in ("resume", "unreserve", "free slot", "bug report")
    # Between modules a run holds no lock, so a second one can overtake it and make its next step stale.
    if not is_last_module and dice.random() < (0.6 if disturbance == "second run" else 0.15):
        return Point(step, _BETWEEN_MODULES, 0)
    offset = dice.choice((0, 1, 1, dice.randint(2, 4), dice.randint(2, 4 if is_last_module else 14)))
    return Point(step, _OUTSIDE_A_WRITE if disturbance == "admin drains" else _ANY_MOMENT, offset)
