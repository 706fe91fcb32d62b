"""`make demo`: one GPU of a busy node fails, and one command repairs it."""

import shlex
import subprocess

from .cluster import private_name
from .driver import Lab
from .host import CHECKOUT
from .story import FAILED_GPU, GPUS, fill_and_break

JOBS = ("squeue", "--states=all", "--sort=i", "--Format=JobID:7,UserName:8,State:10,RestartCnt:13,NodeList")


def main() -> None:
    lab = Lab(private_name("demo"))
    print("Booting a Slurm cluster of three nodes. All but the GPUs is real.")
    try:
        lab.up()
        _say(f"node12 runs {GPUS} one-GPU jobs, and GPU {FAILED_GPU} fails.")
        fill_and_break(lab, ["node12"])
        print(lab.slurm(*JOBS), lab.run("node12", "journalctl", "--dmesg", "--quiet", "--grep=Xid").stdout, sep="\n")
        _say("First the plan.")
        _show_ending(lab, "ansible-playbook", "remediate.yml", "-l", "node12", "--check")
        _say("Then the repair.")
        _show(lab, "ansible-playbook", "remediate.yml", "-l", "node12")
        _say("One job was requeued. The others never noticed.")
        print(lab.slurm(*JOBS))
        _say("A second run finds nothing to do.")
        _show_ending(lab, "ansible-playbook", "remediate.yml", "-l", "node12")
    finally:
        lab.down()


def _say(text: str) -> None:
    print(f"\n=== {text}\n", flush=True)


def _show(lab: Lab, *argv: str) -> None:
    print(f"$ {shlex.join(argv)}", flush=True)
    subprocess.run(lab.workstation_command(argv), cwd=CHECKOUT, stdin=subprocess.DEVNULL, check=True)


def _show_ending(lab: Lab, *argv: str) -> None:
    paragraphs = lab.exec(*argv).stdout.split("\n\n")
    print(f"$ {shlex.join(argv)}\n...", *(text for text in paragraphs if text.startswith("node12: ")), sep="\n")


if __name__ == "__main__":
    main()
