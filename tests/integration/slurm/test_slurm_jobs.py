from functools import partial

from tests.lab.driver import wait_until

FORGERY = "x\n   JOB_GRES=gpu:1\n     Nodes=node12 CPU_IDs=0 Mem=0 GRES=gpu:1(IDX:7)\n\nJobId=99 JobName={{ y }}|\n"
PRINTS = 'echo "out $SLURMD_NODENAME"; echo "err $SLURMD_NODENAME" >&2; sleep infinity'


def on_node12(lab, *submissions):
    """Start jobs on node12 without tying them to it, and leave it drained."""
    lab.slurm("scontrol", "update", "nodename=node11", "state=drain", "reason=test")
    ids = [lab.sbatch(*options, wrap=PRINTS, wait=False) for options in submissions]
    wait_until(lambda: not lab.slurm("squeue", "-h", "--states=PENDING,CONFIGURING"))
    lab.slurm("scontrol", "update", "nodename=node12", "state=drain", "reason=test")
    lab.slurm("scontrol", "update", "nodename=node11", "state=undrain")
    return ids


def contents(path):
    return path.read_text().split() if path.exists() else []


def test_listing(lab, direct):
    jobs = partial(direct.module, "slurm_jobs", nodes=["node12"])
    submit = partial(lab.sbatch, wait=False)
    hostile = submit("-wnode12", "--gres=gpu:h100:1", f"--job-name={FORGERY}", f"--comment={FORGERY}")
    wide = submit("-N2", "--gpus-per-node=1", "--no-requeue")
    tasks = submit("-wnode12", "-n2", "--gpus-per-task=h100:1")
    total = submit("-wnode12", "--gpus=1", wrap="trap '' TERM; touch ready; sleep infinity")
    socket = submit("-wnode12", "--sockets-per-node=1", "--gpus-per-socket=1")
    plain = submit("-wnode12")
    mixed = submit("-wnode11", ":", "-wnode12", "--gres=gpu")
    wait_until(lambda: not lab.slurm("squeue", "-h", "--states=PENDING,CONFIGURING"))
    lab.slurm("scontrol", "suspend", socket)

    assert "none has IDX 8" in jobs(gres_indexes=[8], state="cancelled")["msg"]
    assert "Invalid job id" in jobs(ids=["-u alice"], state="cancelled")["msg"]

    found = {job["id"]: job for job in lab.module("ctl", "slurm_jobs", nodes=["node12"])["jobs"]}
    facts = {
        key: (len(job["gpus"]["node12"]), job["asked_for_gpus"], job["requeue"], job["node_count"])
        for key, job in found.items()
    }
    assert facts == {
        hostile: (1, True, True, 1),
        wide: (1, True, False, 2),
        tasks: (2, True, True, 1),
        total: (1, True, True, 1),
        socket: (1, True, False, 1),
        plain: (0, False, True, 1),
        f"{mixed}+1": (1, True, False, 2),
    }
    assert found[hostile]["name"] == FORGERY
    assert sorted(index for job in found.values() for index in job["gpus"]["node12"]) == list(range(7))
    assert jobs(gres_indexes=[7], state="cancelled")["jobs"] == jobs(ids=[], state="cancelled")["jobs"] == []
    assert list(jobs(ids=[wide, socket, mixed], state="requeued")["refused"]) == [wide, socket, f"{mixed}+1"]

    wait_until((lab.home / "alice/ready").exists)
    local = direct.evaluate("l = local.LocalSlurm(); result = l.cluster_name(), l.jobs_by_pid()", "node12")
    assert local[0] == "lab"
    assert int(total) in local[1].values()

    assert jobs(ids=[total], state="cancelled", check=True)["diff"]["after"] == {total: "cancelled"}
    assert jobs(ids=[total], state="cancelled")["remaining"] == [total]
    again = jobs(ids=[total], gres_indexes=[7], state="cancelled")
    assert not again["changed"]
    assert [(job["state"], job["gpus"]) for job in again["jobs"]] == [("COMPLETING", {"node12": None})]
    assert f"still on the nodes: {plain}" in jobs(ids=[plain], wait=1)["msg"]
    assert "lacks permission" in jobs(ids=[wide], state="cancelled", user="bob")["msg"]
    assert jobs(ids=[wide, socket, mixed], state="cancelled", wait=30)["cancelled"] == [wide, socket, f"{mixed}+1"]


def test_requeue_moves_one_task_and_keeps_its_output(lab, direct):
    jobs = partial(direct.module, "slurm_jobs", nodes=["node12"])
    home = lab.home / "alice"
    array, named, shared = on_node12(
        lab,
        ["--array=1-3", "--gres=gpu:1"],
        ["--job-name=a b", "--output=%x-%4j.log", "--error=%u.err"],
        ["--array=1-2", "--output=shared.log"],
    )
    last = f"{array}_3"
    printed = [f"slurm-{last}.out", f"a b-{named:0>4}.log", "alice.err", "shared.log"]
    wait_until(lambda: all(contents(home / name) for name in printed))
    lab.slurm("scontrol", "update", f"jobid={named}", "admincomment=ticket 7")
    [found] = jobs(ids=[last])["jobs"]
    assert found["number"] == int(array)

    assert list(jobs(gres_indexes=found["gpus"]["node12"], state="requeued", check=True)["requeued"]) == [last]
    assert lab.job(last)["Restarts"] == "0"

    chosen = [last, named, f"{shared}_1"]
    result = jobs(ids=chosen, state="requeued", comment="GPU failed", wait=30)
    assert {key: moved["earlier_output"] for key, moved in result["requeued"].items()} == {
        last: [f"/home/alice/slurm-{last}.out.run1"],
        named: [f"/home/alice/a b-{named:0>4}.log.run1", "/home/alice/alice.err.run1"],
        f"{shared}_1": ["/home/alice/shared.log"],
    }
    assert not jobs(ids=chosen, state="requeued")["changed"]

    reruns = [*printed[:3], f"shared.log.{shared}_1.run2"]
    wait_until(lambda: all("node11" in contents(home / name) for name in reruns))
    assert contents(home / f"slurm-{last}.out.run1")[:4] == ["out", "node12", "err", "node12"]
    assert contents(home / "alice.err.run1")[:2] == ["err", "node12"]
    assert "node12" in contents(home / "shared.log")
    assert lab.job(named)["AdminComment"].strip() == "ticket 7; GPU failed"
    untouched = {(job["id"], job["restarts"]) for job in jobs()["jobs"]}
    assert untouched == {(f"{array}_1", 0), (f"{array}_2", 0), (f"{shared}_2", 0)}

    assert jobs(ids=[shared], state="cancelled", wait=30)["cancelled"] == [f"{shared}_2"]
    assert lab.job(f"{shared}_1")["JobState"] == "RUNNING"


def test_a_stale_or_refused_step_does_nothing(lab, direct):
    whole = lab.sbatch("-wnode11", "--exclusive", "--gres=gpu:1", wrap=PRINTS, wait=False)
    ended = lab.sbatch("-wnode12", wait=False)
    restarted = lab.sbatch("-wnode12")
    output = lab.home / f"alice/slurm-{whole}.out"
    wait_until(lambda: contents(output))

    [found] = direct.module("slurm_jobs", nodes=["node11"])["jobs"]
    assert (found["gpus"], found["asked_for_gpus"]) == ({"node11": list(range(8))}, False)

    # The output is renamed, and then the requeue is refused.
    refusing = ["sh", "-c", 'test "$1" != requeue && exec "$0" "$@"']
    failed = direct.module("slurm_jobs", nodes=["node11"], state="requeued", slurm_command_prefix=refusing)
    assert "scontrol requeue" in failed["msg"]
    assert [path.name for path in output.parent.glob(f"{output.name}*")] == [output.name]

    stale = f"""
import time
ended, restarted = jobs.read_jobs(slurm, ["node12"])["node12"]
result = [jobs.requeue(slurm, restarted, "node11", "x"), jobs.cancel(slurm, restarted, "node11")]
slurm.run("scancel", ended.id)
assert jobs.requeue(slurm, restarted, "node12", "x")
while "RUNNING" not in slurm.run("squeue", "-ho%T", "-j{restarted}"):
    time.sleep(0.1)
for job in ended, restarted:
    result += [jobs.requeue(slurm, job, "node12", "x"), jobs.cancel(slurm, job, "node12")]
"""
    assert direct.evaluate(stale) == [None, False] * 3
    assert lab.job(ended)["JobState"] == "CANCELLED"
    assert [lab.job(restarted)[key] for key in ("JobState", "Restarts")] == ["RUNNING", "1"]
