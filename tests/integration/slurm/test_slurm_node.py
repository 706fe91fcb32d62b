from functools import partial

REASON = '"Xid 79" State=IDLE {{ 6 * 7 }} [a@b] "'


def test_drain_and_resume(lab, direct):
    node = partial(direct.module, "slurm_node")
    both = ["node11.example.org", lab.address("node12")]

    assert "node99" in node(nodes=["node[11,99]"], state="drained", reason="x")["msg"]
    assert "needs a reason" in node(nodes=both, state="drained", reason=" ")["msg"]
    assert "lacks permission" in node(nodes=both, state="drained", reason="x", user="alice")["msg"]
    assert "Cannot find scontrol" in node(nodes=both, slurm_bin_dir="/nowhere")["msg"]
    assert "Cannot read" in node(nodes=both, slurm_conf="/nowhere")["msg"]

    plan = node(nodes=both, state="drained", reason=REASON, check=True)
    assert plan["diff"]["after"]["node12"] == {"state": "DRAIN+IDLE", "reason": REASON}
    assert lab.node_state("node11") == lab.node_state("node12") == {"IDLE"}

    assert lab.module("ctl", "slurm_node", nodes=both, state="drained", reason=REASON)["diff"] == plan["diff"]
    assert lab.node("node12")["Reason"] == REASON
    assert not node(nodes=both, state="drained", reason=REASON)["changed"]

    lab.slurm("scontrol", "update", "nodename=node11", "state=drain", "reason=NHC: disk\ngpuops: second line")
    assert node(nodes=both, state="down", reason="gpuops: mine")["changed_nodes"] == []
    assert node(nodes=both, state="down", reason=REASON)["changed_nodes"] == ["node12"]
    resumed = node(nodes=both, state="resumed", reason=REASON)
    assert (resumed["changed_nodes"], resumed["refused"]) == (["node12"], {"node11": "NHC: disk\ngpuops: second line"})
    assert resumed["nodes"]["node12"]["reason"] is None
    assert "DRAIN" in lab.node_state("node11")

    assert node(nodes=both, state="resumed", force=True)["changed_nodes"] == ["node11"]
    assert not node(nodes=both, state="resumed", force=True)["changed"]


def test_a_prefix_that_drops_the_environment_and_a_dead_controller(lab, direct):
    allowed = ", ".join(lab.slurm_program(name) for name in ("scontrol", "squeue", "scancel"))
    lab.run("ctl", "tee", "/etc/sudoers.d/bob", input=f"bob ALL=(root) NOPASSWD: {allowed}\n")
    # A zone file with no transitions, 5 h 30 min east of Greenwich.
    zone = r"TZif\0" + r"\0" * 15 + r"\0" * 16 + r"\0\0\0\1\0\0\0\4" + r"\0\0\115\130\0\0IST\0"
    lab.run("ctl", "sh", "-c", f"rm -f /etc/localtime; printf '{zone}' >/etc/localtime")
    assert lab.run("ctl", "date", "+%z").stdout == "+0530\n"
    lab.slurm("scontrol", "update", "partitionname=gpu", "hidden=yes")
    job = lab.sbatch("--nodelist=node12", "--time=10")
    start = int(lab.run("ctl", "env", "SLURM_TIME_FORMAT=%s", lab.slurm_program("squeue"), "-aho%S").stdout)

    settings = ["TZ=EST5", "SQUEUE_USERS=root", "SCANCEL_USER=root", "SLURM_CLUSTERS=other", "SLURM_TIME_FORMAT=%H"]
    jobs = partial(direct.module, "slurm_jobs", nodes=["node12"], user="bob", env=settings)
    for prefix in [], ["sudo", "-n"], "sudo -n":
        [found] = jobs(slurm_command_prefix=prefix)["jobs"]
        assert (found["id"], found["start"], found["end"]) == (job, start, start + 600)

    lab.run("ctl", "sh", "-c", "sed s/ClusterName=lab/ClusterName=other/ /etc/slurm/slurm.conf >/shared/other.conf")
    assert "must pass SLURM_CONF" in jobs(slurm_command_prefix="sudo -n", slurm_conf="/shared/other.conf")["msg"]
    assert "password is required" in jobs(slurm_command_prefix="sudo -n", user="alice")["msg"]
    assert "lacks permission" in jobs(state="requeued")["msg"]

    # bob cannot act as alice, so her file stays and the next run gets another.
    lab.slurm("scontrol", "update", "nodename=node12", "state=drain", "reason=test")
    moved = jobs(slurm_command_prefix="sudo -n", state="requeued")["requeued"][job]
    assert (moved["earlier_output"], moved["unprotected_output"]) == ([f"/home/alice/slurm-{job}.out"], [])
    assert lab.job(job)["StdOut"].endswith(f"slurm-{job}.out.run2")

    lab.run("ctl", "systemctl", "kill", "--signal=KILL", "slurmctld")
    lab.run("ctl", "systemctl", "stop", "slurmctld")
    assert "Unable to contact the Slurm controller: Slurmctld(primary) at ctl is DOWN" in jobs()["msg"]
    minors = partial(direct.evaluate, "result = local.LocalSlurm().gpu_minors()")
    lab.run("node11", "rm", "/dev/nvidia3")
    assert minors("node11") == minors("node12") == [6, 7, 2, 3, 0, 1, 4, 5]
    assert minors("ctl") is None
