import contextlib

import pytest
from ansible_collections.gpuops.cluster.plugins.module_utils.errors import GpuopsError
from ansible_collections.gpuops.cluster.plugins.module_utils.slurm.hostlist import MAX_NAMES, expand
from hypothesis import given
from hypothesis import strategies as st


@pytest.mark.parametrize(
    ("hostlist", "names"),
    [
        ("", ""),
        ("a,b c", "a b c"),
        ("node[08-10,12]", "node08 node09 node10 node12"),
        ("n[9-10]-ib,x", "n9-ib n10-ib x"),
        ("r[1-2]n[1-2]", "r1n1 r1n2 r2n1 r2n2"),
        ("10.0.0.[1-2],fe80::1", "10.0.0.1 10.0.0.2 fe80::1"),
    ],
)
def test_expand(hostlist, names):
    assert expand(hostlist) == names.split()


@pytest.mark.parametrize("hostlist", ["n[3-1]", "n[1", "n1]", "n[]", "n[a]", "n[[1]]", "n[1,]", "n[1-2-3]"])
def test_malformed(hostlist):
    with pytest.raises(GpuopsError, match="Invalid host list"):
        expand(hostlist)


@pytest.mark.parametrize("hostlist", ["n[0-999999999999]", "a[1-999]b[1-999]c[1-999]", f"n[1-{MAX_NAMES}],x"])
def test_too_many(hostlist):
    with pytest.raises(GpuopsError, match="more than 100,000"):
        expand(hostlist)


@given(st.lists(st.tuples(st.integers(0, 999), st.integers(0, 9)), min_size=1), st.integers(1, 5))
def test_ranges_keep_order_and_padding(spans, width):
    ranges = ",".join(f"{first:0{width}}-{first + more:0{width}}" for first, more in spans)
    assert expand(f"n[{ranges}]") == [f"n{first + step:0{width}}" for first, more in spans for step in range(more + 1)]


@given(st.text("n[]-,019 "))
def test_any_text_gives_plain_names_or_our_error(text):
    with contextlib.suppress(GpuopsError):
        assert not set("".join(expand(text))) & set("[], ")
