"""A round's cluster: its jobs and faults, and what Slurm and the stand-in GPUs say of it."""

import json
import re
from dataclasses import dataclass
from typing import Any

from tests.lab.cluster import CONTROLLER
from tests.lab.driver import Lab, Play, wait_until

from .plan import Plan
from .tripwire import VARIABLES, Moment, Tripwire

_IDLE_GPU = 3  # the last that Slurm hands out
# `kill` fails the job if its work has died.
_BYSTANDER = "gpu-work & until [ -e /shared/chaos/finish-{node} ]; do sleep 0.5; done; sleep 2; kill $!"


@dataclass
class Patient:
    """A faulty node, as it was before the fault."""

    name: str
    victim: str | None
    bystanders: list[str]
    gpu: int = _IDLE_GPU
    first_output: str = ""  # the victim's
    settings: Any = None
    canary: str | None = None  # a job that waits for the node from its isolation on, and notes what it finds there


class Scene:
    def __init__(self, lab: Lab, plan: Plan) -> None:
        self.lab, self.plan = lab, plan
        self.slurm_is_up = True
        self.tripwire = Tripwire(lab, plan.nodes, plan.point)
        self.patients = [self._admit(node) for node in plan.nodes]
        for patient in self.patients:
            self._break(patient)

    def start_run(self) -> Play:
        # A run waits only for jobs whose time limit ends within its own.
        variables = {**VARIABLES, "gpu_remediation_wait": 1200, "gpuops_max_isolated": 1 if self.plan.capped else ""}
        return self.lab.start_playbook("remediate.yml", "-l", ",".join(self.plan.nodes), **variables)

    def tend(self) -> None:
        """Play the users: queue a job for a node once it is isolated, and finish work that a reboot waits for."""
        moments = self.tripwire.moments()
        for patient in self.patients:
            node, fault = patient.name, self.plan.fault
            if not self.was_reserved(node, moments):
                continue
            if not patient.canary and self.slurm_is_up:
                patient.canary = self._submit(node, "bob", "lab-gpu show")
            is_reset = any(moment.host == node and moment.follows("nvidia-smi --gpu-reset") for moment in moments)
            if fault.reboots and (is_reset or not fault.resets):
                (self.tripwire.directory / f"finish-{node}").touch()

    def was_reserved(self, node: str, moments: list[Moment]) -> bool:
        """By a call that Slurm accepted."""
        return any(moment.follows("scontrol create", node) for moment in moments)

    def gpus(self, node: str) -> Any:
        return json.loads(self.lab.run(node, "lab-gpu", "show").stdout)

    def reboots(self, node: str) -> int:
        return len(re.findall(r"\b[0-9a-f]{32}\b", self.lab.run(node, "journalctl", "--list-boots").stdout)) - 1

    def reserved(self) -> set[str]:
        return {fields["Nodes"] for fields in self.lab.reservations().values()}

    def drain_reason(self, node: str) -> str | None:
        fields = self.lab.node(node)
        return fields.get("Reason", "") if re.search("DRAIN|DOWN|FAIL", fields["State"]) else None

    def slurm_log(self) -> str:
        return self.lab.run(CONTROLLER, "cat", "/var/log/slurm/slurmctld.log").stdout

    def output(self, job: str, suffix: str = "") -> str:
        """What a job has printed. The suffix "*" adds the files that were set aside."""
        return "".join(path.read_text() for path in sorted(self.lab.home.glob(f"*/slurm-{job}.out{suffix}")))

    def _submit(self, node: str, user: str, script: str, *options: str) -> str:
        return self.lab.sbatch(f"--nodelist={node}", *options, user=user, wrap=script, wait=False)

    def _admit(self, node: str) -> Patient:
        victim = self._submit(node, "alice", "gpu-work", "--gres=gpu:1") if self.plan.victim else None
        script = _BYSTANDER.format(node=node)
        bystanders = [
            self._submit(node, "bob", script, "--gres=gpu:1", "--time=15") for _ in range(self.plan.bystanders)
        ]
        if self.plan.dcgm:
            self.lab.run(node, "sh", "-ec", "lab-gpu set dcgm=4; systemctl enable --now nvidia-dcgm")
        return Patient(node, victim, bystanders)

    def _break(self, patient: Patient) -> None:
        node = patient.name
        wait_until(lambda: all("started" in self.output(job) for job in (patient.victim, *patient.bystanders) if job))
        if patient.victim:
            patient.first_output = self.output(patient.victim)
            (patient.gpu,) = (gpu["index"] for gpu in self.gpus(node)["gpus"] if gpu["uuid"] in patient.first_output)
        for option in self.plan.settings:
            self.lab.run(node, "nvidia-smi", "-i", patient.gpu, *option)
        patient.settings = [gpu["settings"] for gpu in self.gpus(node)["gpus"]]
        self.lab.fault(node, "--gpu", patient.gpu, *self.plan.fault.options)
