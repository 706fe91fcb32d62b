"""How a broken journalctl is reported. tests/integration/test_journal.py reads real journals."""

import pytest
from ansible_collections.gpuops.cluster.plugins.module_utils.errors import GpuopsError
from ansible_collections.gpuops.cluster.plugins.module_utils.gpu.journal import read_kernel_log


@pytest.mark.parametrize(
    ("script", "timeout", "cause"),
    [
        ("echo 'No journal files were found.' >&2", 60, "No journal files"),
        ("echo 'Failed to seek to cursor' >&2; exit 1", 60, "Failed to seek"),
        ("echo '{\"MESSAGE\": '", 60, "broken record"),
        ("exec /bin/sleep 600", 0.1, "did not finish in 0.1 s"),
    ],
)
def test_a_failure_is_never_an_empty_log(tmp_path, monkeypatch, script, timeout, cause):
    program = tmp_path / "journalctl"
    program.write_text(f"#!/bin/sh\n{script}\n")
    program.chmod(0o755)
    monkeypatch.setenv("PATH", str(tmp_path))
    with pytest.raises(GpuopsError, match=cause):
        read_kernel_log(None, timeout)
