"""`make bench`: print a table of our figures beside their references, measured in turn on this machine."""

import argparse
import os
from pathlib import Path

from tests.lab.host import CHECKOUT

from . import repair, storm

BASELINE = Path(os.environ.get("BASELINE", CHECKOUT.parent / "shared" / "baseline"))
PARTS = {"node": lambda: repair.one_node(BASELINE), "fleet": lambda: repair.fleet(BASELINE), "storm": storm.measure}


def main() -> None:
    parser = argparse.ArgumentParser(prog="python -m tests.bench", description=__doc__)
    parser.add_argument("--only", choices=list(PARTS))
    only = parser.parse_args().only
    if only != "storm" and not (BASELINE / "remediate.yml").exists():
        parser.error(f"{BASELINE} has no remediate.yml to compare with. Set BASELINE, or pass --only storm")
    print("| Measure | gpuops.cluster | Reference | Ratio |\n|---|---|---|---|")
    for name in [only] if only else PARTS:
        for row in PARTS[name]():
            print(f"| {' | '.join(row)} |", flush=True)


if __name__ == "__main__":
    main()
