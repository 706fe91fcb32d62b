import pytest
from ansible_collections.gpuops.cluster.plugins.module_utils.errors import GpuopsError
from ansible_collections.gpuops.cluster.plugins.module_utils.gpu.naming import pci_address, select
from hypothesis import given
from hypothesis import strategies as st

GPUS = [
    {"pci": "0000:10:1c", "uuid": "GPU-aa11", "index": 1},
    {"pci": "0000:10:1d", "uuid": "GPU-bb22", "index": 0},
    {"pci": "0018:10:1c", "uuid": None, "index": None},
]


@given(st.integers(0, 0xFFFF), st.integers(0, 0xFF), st.integers(0, 0x1F))
def test_every_form_of_an_address_is_the_same_address(domain, bus, device):
    kernel = f"{domain:04x}:{bus:02x}:{device:02x}"
    forms = [kernel, f"{kernel}.0", f"PCI:{kernel}", f"{domain:08X}:{bus:02X}:{device:02X}.0"]
    assert {pci_address(form) for form in forms} == {kernel}


@pytest.mark.parametrize(
    ("names", "positions"),
    [
        ([0], [1]),
        (["1"], [0]),
        (["gpu-BB22"], [1]),
        (["10:1C.0"], [0]),
        (["00000018:10:1C.0"], [2]),
        ([0, "GPU-bb22", 1], [0, 1]),
        (["all"], [0, 1, 2]),
        ([], []),
    ],
)
def test_select(names, positions):
    assert select(GPUS, names) == [GPUS[position] for position in positions]


@pytest.mark.parametrize("name", ["", None, True, -1, 2, "GPU-aa", "0000:10:1c.1", "0,1", {"index": 0}])
def test_a_near_miss_names_no_gpu(name):
    with pytest.raises(GpuopsError, match=r"This node has: GPU 1 \(0000:10:1c\), GPU 0"):
        select(GPUS, [name])


@given(st.text())
def test_one_name_never_means_several_gpus(name):
    try:
        count = len(select(GPUS, [name]))
    except GpuopsError:
        count = 0
    assert count <= 1 or name == "all"
