import pytest
from ansible_collections.gpuops.cluster.plugins.module_utils.gpu.marks import is_echo
from ansible_collections.gpuops.cluster.plugins.module_utils.gpu.reset import still_open

RESET, PEER, SWITCH = "0000:2b:00", "0000:3c:00", "0000:c3:00"


def event(code, pci, first, last=None, kind="xid"):
    times = {"first_seen": first, "last_seen": last or first}
    return {"kind": kind, "code": code, "pci": pci, "count": 1, "signs": [], "message": "", "uuid": None, **times}


@pytest.mark.parametrize(
    ("logged", "all_gpus", "stays_open"),
    [
        (event(95, RESET, 90), False, False),
        (event(95, RESET, 110), False, False),
        (event(79, RESET, 90), False, False),
        (event(79, RESET, 110), False, True),
        (event(95, PEER, 90), False, True),
        (event(20034, SWITCH, 90, kind="sxid"), False, True),
        (event(20034, SWITCH, 90, kind="sxid"), True, False),
        (event(None, None, 90, kind="uvm_fatal"), True, True),
    ],
)
def test_what_a_reset_leaves_open(logged, all_gpus, stays_open):
    assert still_open([logged], [RESET], all_gpus=all_gpus, observed_at=100) == [logged] * stays_open


@pytest.mark.parametrize(
    ("logged", "all_gpus", "echo"),
    [
        (event(74, PEER, 105), False, True),
        (event(149, PEER, 101, 110.5), False, True),
        (event(74, PEER, 99, 105), False, False),
        (event(74, PEER, 105, 112), False, False),
        (event(45, RESET, 105), False, True),
        (event(119, RESET, 105), False, True),
        (event(119, PEER, 105), False, False),
        (event(95, RESET, 105), False, False),
        (event(20034, SWITCH, 105, kind="sxid"), False, False),
        (event(20034, SWITCH, 105, kind="sxid"), True, True),
    ],
)
def test_what_a_reset_itself_explains(logged, all_gpus, echo):
    assert is_echo(logged, {"start": 100, "end": 110, "gpus": [RESET], "all_gpus": all_gpus}) == echo
