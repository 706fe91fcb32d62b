import pytest
from ansible_collections.gpuops.cluster.plugins.module_utils.slurm import gres, jobs
from ansible_collections.gpuops.cluster.plugins.module_utils.slurm.allocation import parse_allocation
from ansible_collections.gpuops.cluster.plugins.module_utils.slurm.client import SlurmError
from ansible_collections.gpuops.cluster.plugins.module_utils.slurm.squeue import parse_rows
from hypothesis import given
from hypothesis import strategies as st


@pytest.mark.parametrize(
    ("text", "counts"),
    [
        ("N/A", {}),
        ("gres:gpu", {"gpu": 1}),
        ("gres:gpu:h100", {"gpu": 1}),
        ("gres/gpu:1g.10gb:2", {"gpu": 2}),
        ("cpu=4,gres/gpu:h100=2", {"gpu": 2}),
        ("gpu:a:2(S:0,1),gpu:b:3,shard:1K,gpumem:80", {"gpu": 5, "shard": 1024}),
    ],
)
def test_counts(text, counts):
    assert gres.counts(text) == counts


@pytest.mark.parametrize(
    ("text", "indexes"),
    [
        ("", set()),
        ("nic:1(IDX:0)", set()),
        ("gpu:h100:3(IDX:0,2-3),nic:1(IDX:5)", {0, 2, 3}),
        ("gpu:0(IDX:)", set()),
        ("mps:50(IDX:1)", {1}),
        ("shard:13(0/40,3/40,10/40)", {1, 2}),
        ("gpu(CNT:2)", None),
        ("gpu:1(IDX:0),shard:2", None),
    ],
)
def test_indexes(text, indexes):
    assert gres.indexes(text) == indexes


@pytest.mark.parametrize(
    ("unit", "total"), [("tres-per-job", 2), ("tres-per-node", 6), ("tres-per-socket", 12), ("tres-per-task", 10)]
)
def test_requested(unit, total):
    row = {f"tres-per-{name}": "N/A" for name in ("job", "node", "socket", "task")}
    row.update({"NumNodes": "3", "Sockets": "2", "NumTasks": "5", unit: "gres/gpu:2"})
    assert jobs.requested(row) == {"gpu": total}


@given(st.lists(st.tuples(st.text(), st.text())))
def test_no_text_can_pass_for_another_field_or_job(rows):
    text = "".join(f"{first}|5f2c|{second}|5f2c|\n" for first, second in rows)
    assert parse_rows(text, ["a", "b"], "|5f2c|") == [{"a": first, "b": second} for first, second in rows]


def test_a_missing_field_is_an_error():
    with pytest.raises(SlurmError, match="Cannot read"):
        parse_rows("1|\n", ["a", "b"], "|")


def shown(line_end="\n   ", name="x", comment="x", total="gpu:3", first="gpu:1(IDX:4)", rest="gpu:1(IDX:0)"):
    lines = [
        f"JobId=1 JobName={name}",
        f"JOB_GRES={total}",
        f"  Nodes=n1 CPU_IDs=0 Mem=0 GRES={first}",
        f"  Nodes=n[2-3] CPU_IDs=0-1,4 Mem=0 GRES={rest}",
        "MinCPUsNode=1",
        f"Comment={comment} ",
    ]
    return line_end.join(lines)


@pytest.mark.parametrize(
    ("text", "gpus"),
    [
        (shown(), [{4}, {0}]),
        (shown(total="gpu:1", rest=""), [{4}, set()]),
        (shown(total="(null)", first="", rest=""), [set(), set()]),
        (shown(first="", rest=""), [None, None]),
        ("", [None, None]),
    ],
    ids=["each node", "one node", "no GPUs", "completing", "gone"],
)
def test_allocation(text, gpus):
    assert list(parse_allocation(text, "", ["n1", "n3"]).gpus.values()) == gpus


IMITATIONS = st.lists(
    st.sampled_from(["\n", "\n   JOB_GRES=gpu:1", "\n     Nodes=n1 CPU_IDs=0 Mem=0 GRES=gpu:1(IDX:7)", shown()])
).map("".join)


@given(IMITATIONS, IMITATIONS)
def test_a_job_cannot_claim_other_gpus(name, comment):
    texts = [shown(line_end, name + ".", comment + "\n") for line_end in ("\n   ", " ")]
    assert parse_allocation(*texts, ["n1"]).gpus == {"n1": {4}}
