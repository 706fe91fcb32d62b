import pytest
from ansible_collections.gpuops.cluster.plugins.filter.limit import limit_problem

GROUPS = {"all": ["ctl", "node11", "node12", "10.0.0.7"], "gpu_nodes": ["node11", "node12"]}


@pytest.mark.parametrize(
    "limit", ["node12", "node11,node12", "node1*", "gpu_nodes:!node11", "gpu_nodes[0]", "~node1[12]", "10.0.0.7"]
)
def test_named_nodes_pass(limit):
    assert limit_problem(limit, GROUPS) == ""


@pytest.mark.parametrize(
    ("limit", "problem"),
    [
        *((limit, "needs a limit") for limit in (None, "", " ", ",", "!node12", "&gpu_nodes")),
        *((limit, "all hosts") for limit in ("all", " all ", "*", "node12,all", "all:!ctl", "~.*")),
        *((limit, "as Slurm does") for limit in ("ctl,node[11-12]", "node[11,12]", "node1[1-2]")),
        ("ctl,~gpu\\d", "no host or group ~gpu"),
        ("node12,node21", "no host or group node21"),
    ],
)
def test_any_other_limit_is_explained(limit, problem):
    assert problem in limit_problem(limit, GROUPS)


def test_a_limit_file_is_judged_by_its_lines(tmp_path):
    path = tmp_path / "nodes"
    for text, problem in [("node11\r\n\r\nnode12\r\n", ""), ("\n", "needs a limit"), ("all\n", "all hosts")]:
        path.write_text(text)
        found = limit_problem(f"@{path}", GROUPS)
        assert problem in found if problem else not found
