import pytest
from ansible_collections.gpuops.cluster.plugins.module_utils.errors import GpuopsError
from ansible_collections.gpuops.cluster.plugins.module_utils.incidents.isolation import cap_size, isolation_of
from ansible_collections.gpuops.cluster.plugins.module_utils.slurm.reservations import Reservation
from hypothesis import given
from hypothesis import strategies as st

from tests.unit.module_utils.incidents.cases import case, health

NODE = case(health()).node


@pytest.mark.parametrize(
    ("limit", "gpu_nodes", "cap"),
    [(None, 3, 2), ("", 64, 6), ("5", 3, 5), ("25%", 64, 16), (" 10 %", 5, 1), ("100%", 7, 7)],
)
def test_the_cap_counts_gpu_nodes_alone(limit, gpu_nodes, cap):
    assert cap_size(limit, [NODE] * gpu_nodes + [NODE._replace(gpu_count=0)] * 100) == cap


@pytest.mark.parametrize("limit", ["0", "-1", "0.1", "101%", "ten", "%"])
def test_a_cap_that_is_no_count_or_share_is_refused(limit):
    with pytest.raises(GpuopsError, match="gpuops_max_isolated"):
        cap_size(limit, [NODE])


@given(taken=st.sets(st.integers(1, 12)), cap=st.integers(1, 8))
def test_the_slots_on_offer_never_take_the_cluster_past_its_cap(taken, cap):
    names = [f"gpuops-slot-{number}" for number in taken]
    existing = {name: Reservation(name, ("node99",), ("root",), (), frozenset(), 0, 1) for name in names}
    isolation = isolation_of("node12", existing, cap)
    assert not isolation.exists
    assert not set(isolation.free_slots) & set(names)
    assert len(isolation.free_slots) == max(cap - len(taken), 0)
