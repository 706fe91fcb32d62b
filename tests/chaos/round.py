"""One round: set the scene, disturb a run, judge, heal, run the same command again, and judge the end."""

import shutil
import time
import traceback
from collections.abc import Callable, Iterable, Iterator
from concurrent.futures import ThreadPoolExecutor
from dataclasses import dataclass, field
from pathlib import Path

from tests.lab.cluster import CONTROLLER, private_name
from tests.lab.driver import Lab, Play, wait_until

from . import promises
from .plan import Plan, draw
from .scene import Scene
from .tripwire import Moment

_RUN_SECONDS = 300


@dataclass
class Result:
    plan: Plan
    landed_at: Moment | None = None  # None: the run ended before its point
    mid_repair: bool = False  # a node was reserved at that moment
    broken: list[str] = field(default_factory=list)
    seconds: float = 0
    kept: Path | None = None

    def __str__(self) -> str:
        plan = self.plan
        line = (
            f"{plan.seed:5} {'BROKEN' if self.broken else 'ok':6} {self.seconds:3.0f} s  {plan.situation:18} "
            f"{plan.disturbance:14} {plan.point!s:20} {str(self.landed_at or 'too late')[:60]}"
        )
        return "\n      ".join([line, *self.broken, *([f"outputs: {self.kept}"] if self.kept else [])])


def play_rounds(seeds: Iterable[int], jobs: int, keep: Path) -> Iterator[Result]:
    """Each round has a lab of its own. A broken one leaves its outputs under `keep`."""
    pool = ThreadPoolExecutor(jobs)
    try:
        yield from pool.map(lambda seed: _play_round(draw(seed), keep), seeds)
    finally:
        pool.shutdown(cancel_futures=True)


def _play_round(plan: Plan, keep: Path) -> Result:
    lab, result, began = Lab(private_name(f"chaos-{plan.seed}")), Result(plan), time.monotonic()
    try:
        lab.up(nodes=len(plan.nodes))
        _Round(Scene(lab, plan), result).play()
    except Exception:  # a round that cannot be judged is no pass, and must not end the others
        result.broken.append(f"could not be judged: {traceback.format_exc(limit=-3)}")
    finally:
        try:
            if result.broken:
                result.kept = _keep_outputs(lab, keep / f"seed-{plan.seed}")
        finally:
            lab.down()
    result.seconds = time.monotonic() - began
    return result


def _keep_outputs(lab: Lab, target: Path) -> Path:
    shutil.rmtree(target, ignore_errors=True)
    target.mkdir(parents=True)
    runs = sorted(lab.directory.glob("play-*/output"), key=lambda path: path.stat().st_mtime)
    for number, path in enumerate(runs, 1):
        shutil.copy(path, target / f"run-{number}.txt")
    for pattern in (
        "shared/chaos/calls",
        "home/*/slurm-*",
        "nodes/*/disk/var/log/slurm/*",
        "nodes/*/disk/var/lib/gpuops/*",
    ):
        for path in filter(Path.is_file, lab.directory.glob(pattern)):
            shutil.copy(path, target)
    return target


class _Round:
    def __init__(self, scene: Scene, result: Result) -> None:
        self._scene, self._lab, self._plan, self._result = scene, scene.lab, scene.plan, result
        self._runs: list[Play] = []
        self._killed_at: Moment | None = None
        self._admin_drained = self._drained_in_time = False

    def play(self) -> None:
        scene, result = self._scene, self._result
        self._runs = [scene.start_run()]
        self._wait(lambda: scene.tripwire.held() or self._have_ended())
        result.landed_at = scene.tripwire.held()
        if result.landed_at:
            result.mid_repair = bool(scene.reserved())
            self._disturb(result.landed_at)
        scene.tripwire.let_go()
        self._judge_runs("after the disturbance")

        self._runs = [scene.start_run()]
        self._judge_runs("after the last run")
        self._note("in the end", promises.in_the_end(scene, self._runs[0].wait(), self._admin_drained, self._killed_at))

    def _disturb(self, moment: Moment) -> None:
        match self._plan.disturbance:
            case "kill run":
                self._runs[0].kill()
                self._note("at the kill", promises.at_any_time(self._scene, admin_drained=False))
            case "kill module":
                self._kill_module(moment)
            case "kill both":
                self._runs[0].kill()
                self._kill_module(moment)
            case "cut node":
                self._cut(moment.host if moment.host != CONTROLLER else self._plan.nodes[0])
            case "cut Slurm host":
                self._cut(CONTROLLER)
            case "stop slurmctld":
                self._stop_slurmctld()
            case "second run":
                self._race()
            case "admin drains":
                self._drain()

    def _kill_module(self, moment: Moment) -> None:
        self._lab.run(moment.host, "sh", "-c", f"kill -KILL {moment.caller} {moment.wrapper}")
        self._killed_at = moment

    def _cut(self, host: str) -> None:
        self._outage(host, "ssh")
        wait_until(lambda: self._lab.exec("ssh", host, "true", check=False).returncode == 0, interval=0.3)

    def _stop_slurmctld(self) -> None:
        self._scene.slurm_is_up = False
        self._outage(CONTROLLER, "slurmctld")
        wait_until(lambda: " is UP" in self._lab.slurm("scontrol", "ping", check=False), interval=0.3)
        self._scene.slurm_is_up = True

    def _outage(self, host: str, unit: str) -> None:
        """It lasts until the run gives up, or for the plan's seconds."""
        marker = self._scene.tripwire.directory / "outage"
        self._lab.run(host, "systemd-run", "/shared/chaos/outage", unit)
        wait_until(marker.exists)
        self._scene.tripwire.let_go()
        self._wait_at_most(self._plan.seconds, self._have_ended)
        marker.unlink()

    def _race(self) -> None:
        """The first run stays where it is while the second gets its head start."""
        seen = len(self._scene.tripwire.moments())
        second = self._scene.start_run()
        self._runs.append(second)
        self._wait(lambda: len(self._scene.tripwire.moments()) > seen or second.process.poll() is not None)
        self._wait_at_most(self._plan.seconds, lambda: second.process.poll() is not None)

    def _drain(self) -> None:
        node = promises.ADMINS_NODE
        self._lab.slurm("scontrol", "update", f"nodename={node}", "state=drain", f"reason={promises.ADMINS_REASON}")
        self._admin_drained, self._drained_in_time = True, node in self._scene.reserved()

    def _judge_runs(self, when: str) -> None:
        self._wait(self._have_ended)
        self._note(when, promises.at_any_time(self._scene, self._admin_drained))
        for run in self._runs:
            self._note(when, promises.exit_status_is_true(self._scene, run.wait(), self._drained_in_time))

    def _note(self, when: str, broken: Iterable[str]) -> None:
        self._result.broken.extend(f"{when}: {promise}" for promise in broken)

    def _have_ended(self) -> bool:
        return all(run.process.poll() is not None for run in self._runs)

    def _wait(self, is_over: Callable[[], object]) -> None:
        def tended() -> object:
            answer = is_over()
            self._scene.tend()
            return answer

        wait_until(tended, timeout=_RUN_SECONDS, interval=0.2)

    def _wait_at_most(self, seconds: float, is_over: Callable[[], object]) -> None:
        deadline = time.monotonic() + seconds
        self._wait(lambda: is_over() or time.monotonic() > deadline)
