"""Stop a run at an exact moment, through wrappers around the programs that it calls on the lab's nodes."""

import shutil
from pathlib import Path
from typing import NamedTuple

from tests.lab.cluster import CONTROLLER
from tests.lab.driver import Lab

from .plan import STEPS, Point

# The wrapper around Python shows where each module begins and ends, and the site's check where verification does.
VARIABLES = {"ansible_python_interpreter": "/usr/local/sbin/python3", "gpu_remediation_verify_commands": ["site-check"]}

_ON_SLURM_HOST = "python3 scontrol squeue sbatch scancel"
_ON_NODES = "python3 scontrol journalctl systemctl nvidia-smi nvidia-bug-report.sh site-check"


class Moment(NamedTuple):
    caller: str  # process ids, inside the node
    wrapper: str
    host: str
    when: str  # "before", then "after" or "failed"
    call: str

    def __str__(self) -> str:
        return f"{self.host} {self.when} {self.call}".strip()

    def follows(self, start: str, *words: str) -> bool:
        return self.when == "after" and self.call.startswith(start) and all(word in self.call for word in words)


class Tripwire:
    def __init__(self, lab: Lab, nodes: tuple[str, ...], point: Point) -> None:
        self.directory = lab.shared / "chaos"
        self.directory.mkdir()
        self.directory.chmod(0o1777)
        for script in "wrapper", "outage":
            shutil.copy(Path(__file__).with_name(script), self.directory)
        (self.directory / "point").write_text(f"{STEPS[point.step]}\n{point.wanted}\n{point.offset}\n")
        for name in "armed", "calls":
            (self.directory / name).touch()
        for host, programs in {CONTROLLER: _ON_SLURM_HOST, **dict.fromkeys(nodes, _ON_NODES)}.items():
            install = f"for name in {programs}; do ln -s /shared/chaos/wrapper /usr/local/sbin/$name; done"
            lab.run(host, "sh", "-ec", f"{install}; ln -s /bin/true /usr/local/bin/site-check")

    def moments(self) -> list[Moment]:
        return self._read("calls")

    def held(self) -> Moment | None:
        return next(iter(self._read("held")), None)

    def let_go(self) -> None:
        (self.directory / "armed").unlink(missing_ok=True)

    def _read(self, name: str) -> list[Moment]:
        path = self.directory / name
        whole_lines = path.read_text().split("\n")[:-1] if path.exists() else []
        return [Moment(*line.split(" ", 4)) for line in whole_lines]
