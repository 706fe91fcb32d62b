import shutil
import subprocess

import pytest
from ansible_collections.gpuops.cluster.plugins.module_utils.gpu.cuda import PTX, CudaError


@pytest.mark.skipif(not shutil.which("ptxas"), reason="needs the CUDA toolkit")
@pytest.mark.parametrize("architecture", ["sm_75", "sm_80", "sm_90"])
def test_the_kernel_assembles(architecture, tmp_path):
    (tmp_path / "check.ptx").write_bytes(PTX)
    subprocess.run(["ptxas", f"--gpu-name={architecture}", "check.ptx", "-o", "check.cubin"], cwd=tmp_path, check=True)
    assert b"gpuops_check" in (tmp_path / "check.cubin").read_bytes()


@pytest.mark.parametrize(
    ("call", "code", "hardware"),
    [
        ("cuCtxSynchronize", 214, True),
        ("cuCtxCreate_v2", 999, True),
        ("cuInit", 999, False),
        ("cuInit", 802, False),
        ("cuCtxCreate_v2", 46, False),
        ("cuMemAlloc_v2", 2, False),
        ("cuModuleLoadData", 221, False),
    ],
)
def test_who_is_to_blame(call, code, hardware):
    assert CudaError(call, code, "an error").blames_hardware == hardware
