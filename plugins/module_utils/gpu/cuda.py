"""Run a real kernel on one GPU through the CUDA driver API, which needs no toolkit. Runs in a child."""

from __future__ import annotations

import ctypes
import os
from array import array
from ctypes import byref, c_int, c_size_t, c_uint32, c_uint64, c_void_p
from typing import Any, Iterator

# The driver compiles this for whatever GPU it has. PTX 6.0 and sm_70 are as old as Volta.
PTX = b"""
.version 6.0
.target sm_70
.address_size 64

// data[i] = data[i] * 2654435761 + i, for each thread i below n
.visible .entry gpuops_check(.param .u64 data, .param .u32 n)
{
    .reg .pred %beyond;
    .reg .u32 %count, %block, %width, %thread, %i, %value;
    .reg .u64 %base, %address;

    ld.param.u64 %base, [data];
    ld.param.u32 %count, [n];
    mov.u32 %block, %ctaid.x;
    mov.u32 %width, %ntid.x;
    mov.u32 %thread, %tid.x;
    mad.lo.u32 %i, %block, %width, %thread;
    setp.ge.u32 %beyond, %i, %count;
    @%beyond bra DONE;
    cvta.to.global.u64 %base, %base;
    mad.wide.u32 %address, %i, 4, %base;
    ld.global.u32 %value, [%address];
    mad.lo.u32 %value, %value, 2654435761, %i;
    st.global.u32 [%address], %value;
DONE:
    ret;
}
"""

_MULTIPLIER = 2654435761
_BLOCKS, _THREADS = 256, 64  # more blocks than any GPU has multiprocessors
_COUNT = _BLOCKS * _THREADS

_SYSTEM_NOT_READY, _UNKNOWN = 802, 999
# Uncorrectable ECC, NVLink and contained errors, and the ways in which a correct kernel cannot fail by itself.
_HARDWARE_ERRORS = (214, 220, 226, 700, 702, 714, 715, 716, 717, 718, 719)


class CudaError(Exception):
    def __init__(self, call: str, code: int, name: str) -> None:
        super().__init__(f"{call} gave {name} ({code})")
        self.code = code
        # From cuInit, "unknown" usually means that nvidia_uvm is not loaded.
        self.blames_hardware = code in _HARDWARE_ERRORS or (code == _UNKNOWN and call != "cuInit")


def check(uuid: str) -> Iterator[dict[str, Any]]:
    """Yields the `status` and `detail` of a Check, and whether a `retry` may help."""
    # An empty pipe directory keeps us from becoming a client of somebody's MPS daemon.
    os.environ.update(CUDA_VISIBLE_DEVICES=uuid, CUDA_CACHE_DISABLE="1", CUDA_MPS_PIPE_DIRECTORY="")
    try:
        library = ctypes.CDLL("libcuda.so.1")
    except OSError as error:
        yield {"status": "unknown", "detail": f"{error}. Install the driver's CUDA library."}
        return
    data = array("I", os.urandom(4 * _COUNT))
    try:
        result = _run_kernel(library, data)
    except CudaError as error:
        status = "fail" if error.blames_hardware else "unknown"
        yield {"status": status, "detail": str(error), "retry": error.code == _SYSTEM_NOT_READY}
        return
    wrong = sum(result[i] != (value * _MULTIPLIER + i) & 0xFFFFFFFF for i, value in enumerate(data))
    if wrong:
        yield {"status": "fail", "detail": f"a kernel got {wrong} of {_COUNT} results wrong"}
    else:
        yield {"status": "pass", "detail": f"a kernel got all {_COUNT} results right"}


def _run_kernel(library: ctypes.CDLL, data: array[int]) -> array[int]:
    def call(function: str, *args: object) -> None:
        code = getattr(library, function)(*args)
        if code:
            name = ctypes.c_char_p()
            library.cuGetErrorName(code, byref(name))
            raise CudaError(function, code, (name.value or b"an error").decode())

    device, context, module, kernel, memory = c_int(), c_void_p(), c_void_p(), c_void_p(), c_uint64()
    result = array("I", data)
    host, size, count = c_void_p(result.buffer_info()[0]), c_size_t(4 * len(data)), c_uint32(len(data))
    call("cuInit", 0)
    call("cuDeviceGet", byref(device), 0)
    call("cuCtxCreate_v2", byref(context), 0, device)
    try:
        call("cuModuleLoadData", byref(module), PTX)
        call("cuModuleGetFunction", byref(kernel), module, b"gpuops_check")
        call("cuMemAlloc_v2", byref(memory), size)
        call("cuMemcpyHtoD_v2", memory, host, size)
        parameters = (c_void_p * 2)(ctypes.addressof(memory), ctypes.addressof(count))
        call("cuLaunchKernel", kernel, _BLOCKS, 1, 1, _THREADS, 1, 1, 0, None, parameters, None)
        call("cuCtxSynchronize")
        call("cuMemcpyDtoH_v2", host, memory, size)
    finally:
        library.cuCtxDestroy_v2(context)
    return result
