"""One GPU of eight fails under a job, and one command puts it right."""

import re

import pytest

from tests.lab.driver import wait_until


def fill_node12(lab, admin):
    """Eight one-GPU jobs, free to restart on node11. Returns the one on GPU 3."""
    admin.drain("node11", "keep the jobs on node12")
    for _ in range(8):
        lab.sbatch("--gres=gpu:1", wrap="echo run ${SLURM_RESTART_COUNT:-0}; exec gpu-work", wait=False)
    admin.all_running()
    wait_until(lambda: all(workers(admin)))
    lab.slurm("scontrol", "update", "nodename=node11", "state=resume")
    (pid,) = workers(admin)[3]
    return re.search(r"SLURM_JOB_ID=(\d+)", admin.sh("node12", f"cat /proc/{pid}/environ"))[1]


def workers(admin):
    """The job processes that hold each GPU of node12."""
    of_jobs = set(map(int, admin.sh("node12", "pgrep -u alice || true").split()))
    return [of_jobs & set(gpu["holders"]) for gpu in admin.gpus("node12")["gpus"]]


def printed_by(lab, job):
    return "".join(path.read_text() for path in (lab.home / "alice").glob(f"slurm-{job}.*"))


def name_nodes_by_address(lab):
    lab.inventory.write_text(re.sub(r"node\d+", lambda name: lab.address(name[0]), lab.inventory.read_text()))


@pytest.mark.parametrize(
    ("host", "user"),
    [
        pytest.param("node12", "root", id="22.05, by name"),
        pytest.param(
            "10.77.0.12",
            "admin",
            id="24.11 in /opt/slurm, by address, through sudo",
            marks=pytest.mark.lab(slurm="24.11", slurm_prefix="/opt/slurm"),
        ),
    ],
)
def test_one_job_moves_one_gpu_is_reset_and_seven_jobs_never_notice(lab, admin, host, user):
    if host != "node12":
        name_nodes_by_address(lab)
    victim = fill_node12(lab, admin)
    admin.xid("node12", 95, gpu=3)
    before, processes = admin.snapshot(), workers(admin)

    plan = admin.remediate(host, "--check", ansible_user=user)

    assert plan.rc == 0
    plan.ended(host, None, "Xid 95", f"requeue job {victim} (alice)", "reset GPU 3", "7 other jobs")
    assert admin.snapshot() == before
    assert lab.run("ctl", "test", "-e", admin.LEDGER, check=False).returncode == 1

    run = admin.remediate(host, ansible_user=user)

    run.ended(
        host, "repaired", "GPU 3", "uncontained ECC error", f"job {victim} (alice)", "verified", "back in service"
    )
    assert (run.rc, run.node(host)["action"]) == (0, "reset")
    assert len(run.lines(host).splitlines()) <= 10
    assert admin.repairs("node12") == ([[3]], 0)
    assert admin.standing("node12") == "in service"
    assert admin.disturbed(before["jobs"]) == {victim}
    assert workers(admin) == [set() if gpu == 3 else pids for gpu, pids in enumerate(processes)]

    # Left alone, Slurm would hold the job back for two minutes and overwrite its output.
    wait_until(lambda: "run 1" in printed_by(lab, victim), timeout=30)
    assert "run 0" in printed_by(lab, victim)
    assert admin.jobs()[victim][:3] == ("RUNNING", "node11", "1")
    comment = re.search(r"AdminComment=(.*)", lab.slurm("scontrol", "show", "job", victim, user="alice"))[1]
    assert all(word in comment for word in ("node12", "Xid 95", "GPU 3"))

    # The Xid is still in the log, and now a new job has the repaired GPU.
    admin.submit("node12", user="bob", wrap="exec gpu-work")
    admin.all_running()
    repaired = admin.snapshot()

    again = admin.remediate(host, ansible_user=user)

    again.ended(host, "healthy")
    assert again.rc == 0
    assert not re.search(r"changed=[1-9]", again.output)
    assert admin.snapshot() == repaired


@pytest.mark.lab(nodes=1)
def test_the_example_does_the_same_with_the_modules_alone(lab, admin):
    victim = admin.submit("node11")
    admin.all_running()
    admin.submit("node11")
    jobs = admin.all_running()
    admin.xid("node11", 95)
    address = admin.gpus("node11")["gpus"][admin.FIRST_GPU]["pci"]

    run = admin.play("examples/runbook.yml", "-l", "node11", gpu=address)

    assert run.rc == 0, run.output
    assert (admin.resets("node11"), admin.disturbed(jobs)) == ([[admin.FIRST_GPU]], {victim})
    assert (admin.standing("node11"), lab.reservations()) == ("in service", {})
