"""Drive a lab from Python. It reads Slurm by itself, so tests never judge the product by the product's parsers."""

import base64
import json
import os
import re
import signal
import subprocess
import tempfile
from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import Any

from .cluster import Cluster
from .host import CHECKOUT, LabError, wait_until
from .platforms import CONTROLLER

__all__ = ["Lab", "Play", "PlayResult", "wait_until"]

_TIMEOUT = 300

# `!unsafe` keeps braces in the arguments from being read as Jinja.
_MODULE_PLAY = """\
- hosts: %s
  gather_facts: false
  tasks:
    - %s: !unsafe %s
      register: result
      ignore_errors: true
      ignore_unreachable: true
    - ansible.builtin.debug:
        msg: "RESULT:{{ result | to_json | b64encode }}"
"""


@dataclass(frozen=True)
class PlayResult:
    rc: int
    output: str
    """Standard output and standard error together."""
    report: Any
    """The parsed JSON report, or None when the run wrote none."""


class Play:
    """A running ansible-playbook, in a process group of its own."""

    def __init__(self, command: Sequence[str], env: Mapping[str, str], log: Path, report: Path) -> None:
        self._log = log
        self._report = report
        with log.open("w") as output:
            self.process = subprocess.Popen(
                command,
                stdin=subprocess.DEVNULL,
                stdout=output,
                stderr=output,
                cwd=CHECKOUT,
                env={**os.environ, "ANSIBLE_NOCOLOR": "1", **env},
                start_new_session=True,
            )

    @property
    def output(self) -> str:
        """What it has printed so far."""
        return self._log.read_text(errors="replace")

    def wait(self, timeout: float = _TIMEOUT) -> PlayResult:
        rc = self.process.wait(timeout)
        return PlayResult(rc, self.output, json.loads(self._report.read_text()) if self._report.exists() else None)

    def kill(self, number: signal.Signals = signal.SIGKILL) -> PlayResult:
        """Signal the process group, as AWX does to cancel a job."""
        if self.process.poll() is None:
            os.killpg(self.process.pid, number)
        return self.wait()


class Lab(Cluster):
    def run(
        self, node: str, *argv: object, user: str = "root", check: bool = True, input: str = ""
    ) -> subprocess.CompletedProcess[str]:
        """Run a command on a node."""
        return _complete(self.node_command(node, _words(argv), user), argv, check, input)

    def exec(self, *argv: object, check: bool = True, input: str = "") -> subprocess.CompletedProcess[str]:
        """Run a command in the checkout, with the lab's network and inventory."""
        return _complete(self.workstation_command(_words(argv)), argv, check, input)

    def fault(self, node: str, *args: object) -> None:
        self.run(node, "lab-gpu", "fault", *args)

    def start_playbook(
        self, playbook: str | Path, /, *args: object, env: Mapping[str, str] | None = None, **extra_vars: object
    ) -> Play:
        """Start a playbook in the background. A relative path starts at the checkout."""
        scratch = self._scratch()
        variables = {"report": scratch / "report.json", **extra_vars}
        argv = ["ansible-playbook", playbook, "-e", json.dumps(variables, default=str), *args]
        return Play(self.workstation_command(_words(argv)), env or {}, scratch / "output", scratch / "report.json")

    def playbook(
        self, playbook: str | Path, /, *args: object, env: Mapping[str, str] | None = None, **extra_vars: object
    ) -> PlayResult:
        return self.start_playbook(playbook, *args, env=env, **extra_vars).wait()

    def module(
        self,
        host: str,
        module: str,
        /,
        *options: object,
        check: bool = False,
        diff: bool = False,
        **args: object,
    ) -> dict[str, Any]:
        """Return a module's result, failed or not. `options` go to ansible-playbook: "-e", "ansible_user=alice"."""
        name = module if "." in module else f"gpuops.cluster.{module}"
        play = self._scratch() / "module.yml"
        play.write_text(_MODULE_PLAY % (host, name, json.dumps(args, default=str, ensure_ascii=False)))
        output = self.playbook(play, *options, *["--check"] * check, *["--diff"] * diff).output
        found = re.search(r"RESULT:([\w+/=]+)", output)
        if not found:
            raise LabError(f"{name} gave no result on {host}:\n{output}")
        result: dict[str, Any] = json.loads(base64.b64decode(found[1]))
        return result

    def slurm(self, program: str, *args: object, user: str = "root", check: bool = True) -> str:
        """Return what one of Slurm's programs prints on the controller, wherever Slurm is installed."""
        return self.run(CONTROLLER, self.slurm_program(program), *args, user=user, check=check).stdout

    def sbatch(self, *options: object, user: str = "alice", wrap: str = "sleep infinity", wait: bool = True) -> str:
        """Submit a job and return its id, by default once it runs (every task, for an array)."""
        job_id = self.slurm("sbatch", "--parsable", *options, f"--wrap={wrap}", user=user).strip()
        if wait:
            self.wait_for_start(job_id)
        return job_id

    def wait_for_start(self, *job_ids: str) -> None:
        """Slurm schedules once a second, so many jobs start sooner with `wait=False` and one call of this."""
        jobs = ",".join(job_ids)
        wait_until(lambda: not self.slurm("squeue", "-h", f"--jobs={jobs}", "--states=PENDING,CONFIGURING"))

    def job(self, job_id: object) -> dict[str, str]:
        """The fields of `scontrol show job`. Name an array's task as "7_3"."""
        return _fields(self.slurm("scontrol", "show", "job", job_id))

    def node(self, name: str) -> dict[str, str]:
        """The fields of `scontrol show node`. Reason lacks the "[user@time]" that Slurm appends."""
        return _node_fields(self.slurm("scontrol", "show", "node", name))

    def nodes(self) -> dict[str, dict[str, str]]:
        """The same for every node, by name."""
        records = map(_node_fields, self.slurm("scontrol", "show", "node").split("\n\n"))
        return {record["NodeName"]: record for record in records if record}

    def node_state(self, name: str) -> set[str]:
        """Such as {"IDLE", "DRAIN"}."""
        return set(self.node(name)["State"].split("+"))

    def reservations(self) -> dict[str, dict[str, str]]:
        """The fields of `scontrol show reservation`, by name."""
        records = map(_fields, self.slurm("scontrol", "show", "reservation").split("\n\n"))
        return {record["ReservationName"]: record for record in records if record}

    def managed(self, node: str) -> list[str]:
        """What the platform's manager has done to a node so far: "terminate", "launch" or "reboot"."""
        events = map(json.loads, self.manager_log.read_text().splitlines())
        return [event["action"] for event in events if event["node"] == node]

    def _scratch(self) -> Path:
        return Path(tempfile.mkdtemp(prefix="play-", dir=self.directory))


def _words(argv: Sequence[object]) -> list[str]:
    return [str(word) for word in argv]


def _complete(command: list[str], argv: Sequence[object], check: bool, stdin: str) -> subprocess.CompletedProcess[str]:
    done = subprocess.run(command, input=stdin, capture_output=True, errors="replace", cwd=CHECKOUT, timeout=_TIMEOUT)
    done.args = _words(argv)
    if check and done.returncode:
        raise LabError(f"{done.args} exited with {done.returncode}:\n{done.stdout}{done.stderr}")
    return done


def _node_fields(text: str) -> dict[str, str]:
    fields = _fields(text, whole_lines=("Reason", "OS"))
    if "Reason" in fields:
        fields["Reason"] = re.sub(r" \[\S+@\S+\]$", "", fields["Reason"])
    return fields


def _fields(text: str, whole_lines: Sequence[str] = ()) -> dict[str, str]:
    """Read scontrol's Key=value pairs. Free text owns its line, and the first of two equal keys is the true one."""
    fields: dict[str, str] = {}
    for line in text.splitlines():
        key, _, rest = line.strip().partition("=")
        is_free_text = key in ("AdminComment", "Comment", "Extra", *whole_lines)
        for name, value in [(key, rest)] if is_free_text else re.findall(r"([^\s=]+)=(\S*)", line):
            fields.setdefault(name, value)
    return fields
