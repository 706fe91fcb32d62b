from functools import partial


def test_create_update_and_delete(lab, direct):
    reservation = partial(direct.module, "slurm_reservation", name="fix")
    lab.sbatch("--nodelist=node12")
    wanted = {"nodes": [lab.address("node12")], "flags": ["maint", "IGNORE_JOBS"], "duration": "1:30:00"}

    assert "node99" in reservation(nodes=["node99"])["msg"]
    assert "Unknown user nobody-here" in reservation(**wanted, users=["nobody-here"])["msg"]
    assert "lacks permission" in reservation(**wanted, user="alice")["msg"]
    assert "nodes are busy" in reservation(nodes=["node12"])["msg"]
    assert reservation(**wanted, check=True)["diff"]["after"]["nodes"] == ["node12"]
    assert lab.reservations() == {}

    assert lab.module("ctl", "slurm_reservation", name="fix", **wanted)["changed"]
    assert [lab.reservations()["fix"][key] for key in ("Nodes", "Users", "Duration")] == ["node12", "root", "01:30:00"]
    assert not reservation(**wanted)["changed"]
    assert direct.evaluate("result = reservations.create(slurm, 'fix', ['node11'])") is False

    for change in (
        {"nodes": ["node[11-12]"]},
        {"users": ["bob", "alice"], "flags": ["ignore_jobs", "magnetic"]},
        {"users": [], "groups": ["bob"]},
        {"users": ["root"], "groups": [], "accounts": ["physics"]},
        {"accounts": [], "nodes": ["ALL"], "partition": "gpu"},
        {"duration": "infinite"},
    ):
        wanted.update(change)
        assert reservation(**wanted)["changed"], change
        assert reservation(**wanted)["changed"] is False, change
    assert "already started" in reservation(start="2099-01-01")["msg"]

    assert reservation(state="absent", check=True)["changed"]
    assert reservation(state="absent")["changed"]
    assert not reservation(state="absent")["changed"]
    assert direct.evaluate("result = reservations.delete(slurm, 'fix')") is False

    wanted = {"partition": "gpu", "flags": ["ignore_jobs", "weekly"]}
    for period in {"start": "2037-01-31T18:00Z", "duration": "60"}, {"start": "2037-02-01", "end": "2037-02-02"}:
        assert reservation(**wanted, **period)["changed"]
        assert reservation(**wanted, **period)["changed"] is False
    assert [lab.reservations()["fix"][key] for key in ("Nodes", "Duration")] == ["node[11-12]", "1-00:00:00"]
