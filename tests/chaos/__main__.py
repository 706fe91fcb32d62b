"""Disturb remediate.yml on the lab, round after round, and check that it keeps its promises."""

import argparse
import sys
import tempfile
from collections.abc import Callable
from pathlib import Path

from .round import Result, play_rounds


def main() -> int:
    parser = argparse.ArgumentParser(prog="python -m tests.chaos", description=__doc__)
    parser.add_argument("--rounds", type=_positive, default=40, help="default: %(default)s")
    parser.add_argument("--first-seed", type=int, default=0, metavar="N")
    parser.add_argument("--seed", type=int, action="append", metavar="N", help="play only this round; repeatable")
    parser.add_argument("--jobs", type=_positive, default=3, help="labs side by side; default: %(default)s")
    parser.add_argument("--keep", type=Path, metavar="DIRECTORY", help="where a broken round's outputs go")
    options = parser.parse_args()
    seeds = dict.fromkeys(options.seed or range(options.first_seed, options.first_seed + options.rounds))

    results = []
    for result in play_rounds(seeds, options.jobs, options.keep or Path(tempfile.mkdtemp(prefix="gpuops-chaos-"))):
        print(result, flush=True)
        results.append(result)
    _print_table("Disturbance", results, lambda result: result.plan.disturbance)
    _print_table("Situation", results, lambda result: result.plan.situation)
    _print_table("Step", results, lambda result: result.plan.point.step)
    _print_table("Total", results, lambda _: "all")
    return int(any(result.broken for result in results))


def _positive(text: str) -> int:
    if not text.isdecimal() or not int(text):
        raise argparse.ArgumentTypeError(f"{text!r} is not a number above 0")
    return int(text)


def _print_table(heading: str, results: list[Result], key: Callable[[Result], str]) -> None:
    row = "{:20} {:>6} {:>7} {:>11} {:>7}".format
    print("\n" + row(heading, "rounds", "landed", "mid-repair", "broken"))
    for name in sorted(set(map(key, results))):
        group = [result for result in results if key(result) == name]
        counts = zip(*((bool(each.landed_at), each.mid_repair, bool(each.broken)) for each in group), strict=True)
        print(row(name, len(group), *map(sum, counts)))


if __name__ == "__main__":
    sys.exit(main())
