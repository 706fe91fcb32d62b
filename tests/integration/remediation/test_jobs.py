"""Which jobs a repair moves, and which it waits for."""

import pytest

from tests.lab.driver import wait_until


@pytest.mark.lab(nodes=6)
def test_by_default_a_job_is_waited_for_unless_its_gpu_failed_under_it_and_it_can_restart(lab, admin):
    in_the_way = {
        "node11": (admin.submit_interactive("node11"), "bob", "interactive"),
        "node12": (admin.submit("node[12-13]", "--nodes=2"), "alice", "2 nodes"),
        "node14": (admin.submit("node14", "--exclusive"), "alice", "did not ask"),
        "node15": (admin.submit("node15", "--time=600"), "alice", "until 20"),
        "node16": (admin.submit("node16", "--no-requeue", user="bob"), "bob", "requeue"),
    }
    jobs = admin.all_running()
    for node in "node11", "node12", "node16":
        admin.xid(node, 95)
    admin.xid("node14", 95, gpu=3)
    admin.xid("node15", 63)  # a pending remap

    run = admin.remediate("gpu_nodes:!node13")

    assert run.rc != 0
    assert admin.disturbed(jobs) == set()
    assert admin.standing("node13") == "in service"
    for node, (job, owner, why) in in_the_way.items():
        command = f"scancel {job}" if owner == "bob" else f"scontrol requeue {job}"
        run.ended(node, "waiting", f"job {job} ({owner})", why, command)
        assert (admin.standing(node), admin.resets(node)) == ("isolated", [])
        assert lab.node(node)["Reason"].startswith("gpuops:")


@pytest.mark.lab(nodes=4)
def test_each_job_policy_touches_only_what_it_says(lab, admin):
    for node, policy in {"node11": "requeue", "node12": "requeue", "node13": "cancel", "node14": "wait"}.items():
        admin.configure(node, gpu_remediation_jobs=policy)
    unharmed = admin.submit("node11")
    unwilling = admin.submit("node12", "--no-requeue")
    interactive = admin.submit_interactive("node13")
    lost = admin.submit("node14")
    admin.all_running()
    for node in "node11", "node13":
        admin.submit(node, user="bob")  # on another GPU
    jobs = admin.all_running()
    admin.xid("node11", 63)
    for node in "node12", "node13", "node14":
        admin.xid(node, 95)

    run = admin.remediate()

    run.ended("node11", "repaired", "requeued", f"job {unharmed} (alice)")
    run.ended("node12", "waiting", f"job {unwilling} (alice)")
    run.ended("node13", "repaired", "cancelled", f"job {interactive} (bob)")
    run.ended("node14", "waiting", f"job {lost} (alice)", "gpu_remediation_jobs")
    assert admin.disturbed(jobs) == {unharmed, interactive}
    assert lab.job(unharmed)["Restarts"] == "1"
    assert lab.job(interactive)["JobState"] == "CANCELLED"
    assert [admin.resets(f"node{number}") for number in (11, 12, 13, 14)] == [[[4]], [], [[4]], []]


@pytest.mark.lab(nodes=3)
def test_one_array_task_moves_and_a_job_that_has_ended_stays_ended(lab, admin):
    first, last = (admin.submit(node, "--array=1-2") for node in ("node11", "node12"))
    ended = admin.submit("node13", wrap="exec gpu-work --exit-on-fault")
    jobs = admin.all_running()
    # The last task's own number is the array's, so naming it by number would hit every task.
    assert lab.job(f"{last}_2")["JobId"] == last
    admin.xid("node11", 95, gpu=admin.FIRST_GPU)
    admin.xid("node12", 95, gpu=admin.SECOND_GPU)
    admin.xid("node13", 95)
    wait_until(lambda: ended not in admin.jobs())

    run = admin.remediate()

    run.ended("node11", "repaired", f"job {first}_1 (alice)")
    run.ended("node12", "repaired", f"job {last}_2 (alice)")
    run.ended("node13", "repaired")
    assert run.rc == 0
    assert admin.disturbed(jobs) == {f"{first}_1", f"{last}_2", ended}
    assert (lab.job(ended)["JobState"], lab.job(ended)["Restarts"]) == ("FAILED", "0")


@pytest.mark.lab(nodes=3)
def test_no_gpu_is_reset_under_a_completing_job_a_trespasser_or_a_process_outside_slurm(lab, admin):
    # This job never opens its GPU, so only Slurm knows that it has not left.
    stubborn = "trap '' TERM; while :; do date +%s.%N >>alive$SLURM_RESTART_COUNT; sleep 0.1; done"
    admin.submit("node11", wrap=stubborn)
    trespasser = admin.submit("node12", gpus=0, user="bob", wrap="exec sleep infinity </dev/nvidia6")
    admin.sh("node13", "systemd-run --unit=notebook --uid=bob sh -c 'exec sleep infinity </dev/nvidia6'")
    pid = admin.sh("node13", "systemctl show --value --property=MainPID notebook")
    admin.all_running()
    wait_until((lab.home / "alice/alive").exists)
    for node in "node11", "node12", "node13":
        admin.xid(node, 95)

    run = admin.remediate()

    run.ended("node11", "repaired")
    (reset,) = admin.gpus("node11")["resets"]
    assert reset["time"] > float((lab.home / "alice/alive").read_text().split()[-1])
    run.ended("node12", "waiting", f"job {trespasser} (bob)")
    assert admin.jobs()[trespasser][:3] == ("RUNNING", "node12", "0")
    run.ended("node13", "waiting", pid, "bob")
    assert admin.sh("node13", "systemctl show --value --property=MainPID notebook") == pid
    assert admin.resets("node12") == admin.resets("node13") == []


@pytest.mark.lab(nodes=1)
def test_a_run_says_what_it_waits_for_and_goes_on_when_the_job_ends(lab, admin):
    job = admin.submit("node11", wrap="until test -e finish; do sleep 0.1; done")
    admin.all_running()
    admin.xid("node11", 63)

    play = admin.start(gpu_remediation_wait=200)
    wait_until(lambda: f"waiting for job {job} (alice)" in play.output, timeout=120)
    assert (admin.standing("node11"), admin.resets("node11")) == ("isolated", [])
    (lab.home / "alice/finish").touch()

    admin.finish(play).ended("node11", "repaired")
    assert (lab.job(job)["JobState"], lab.job(job)["Restarts"]) == ("COMPLETED", "0")
