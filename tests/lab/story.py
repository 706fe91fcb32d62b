"""The story that the demo tells and the benchmark times: busy nodes, and an Xid 95 on one GPU of each."""

from collections.abc import Sequence

from .driver import Lab, wait_until

GPUS = 8
FAILED_GPU = 3


def fill_and_break(lab: Lab, nodes: Sequence[str]) -> list[str]:
    """Run one job on every GPU of these nodes, then fail one GPU on each. Returns the job ids."""
    jobs = [
        lab.sbatch(f"--nodelist={node}", "--gres=gpu:1", "--job-name=train", wrap="exec gpu-work", wait=False)
        for node in nodes
        for _ in range(GPUS)
    ]
    lab.wait_for_start(*jobs)
    outputs = [lab.home / "alice" / f"slurm-{job}.out" for job in jobs]
    wait_until(lambda: all(output.exists() and output.stat().st_size for output in outputs))
    for node in nodes:
        lab.fault(node, "--xid", 95, "--gpu", FAILED_GPU)
    return jobs
