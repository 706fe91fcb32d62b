"""Output of other sites and Slurm versions, where a copy lies beside the checkout."""

import json

import pytest
from ansible_collections.gpuops.cluster.plugins.module_utils.slurm.nodes import parse_nodes

from tests.lab.host import CHECKOUT

SAMPLES = CHECKOUT.parent / "shared/data/tool_outputs.jsonl"


@pytest.mark.skipif(not SAMPLES.exists(), reason="no samples beside the checkout")
def test_nodes():
    rows = [json.loads(line) for line in SAMPLES.read_text().splitlines()]
    outputs = [row["output"] for row in rows if row["tool"].startswith("scontrol show node")]
    assert outputs
    for output in outputs:
        nodes = parse_nodes(output).values()
        assert len(nodes) == output.count("NodeName=")
        assert any(node.gpu_count for node in nodes) == ("Gres=gpu" in output)
        for node in nodes:
            assert node.boot_time
            assert node.partitions
            assert node.state & {"IDLE", "MIXED", "ALLOCATED", "DOWN"}
            assert (f"Reason={node.reason} [{node.reason_user}@" in output) == ("Reason=" in output)
