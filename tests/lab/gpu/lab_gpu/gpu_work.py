"""gpu-work: a CUDA job that holds its GPUs and does nothing."""

import argparse
import ctypes
import os
import sys
import time

from .state import GPUS

PTX = b".version 6.0\n.target sm_50\n.visible .entry gpuops_check(.param .u64 data, .param .u32 n) { ret; }"


class CudaError(Exception):
    pass


class Cuda:
    def __init__(self):
        self.library = ctypes.CDLL("libcuda.so.1")

    def call(self, function, *arguments):
        if status := getattr(self.library, function)(*arguments):
            raise CudaError(f"{function}: {self.name(status)}")

    def get(self, kind, function, *arguments):
        result = kind()
        self.call(function, ctypes.byref(result), *arguments)
        return result

    def name(self, status):
        name = ctypes.c_char_p()
        self.library.cuGetErrorName(status, ctypes.byref(name))
        return name.value.decode() if name.value else status


def main(argv):
    parser = argparse.ArgumentParser(prog="gpu-work", description=__doc__)
    parser.add_argument("seconds", nargs="?", type=float, default=float("inf"), help="default: until killed")
    parser.add_argument("--exit-on-fault", action="store_true")
    options = parser.parse_args(argv)
    if "SLURM_JOB_ID" in os.environ:
        _translate_slurm_indexes()
    cuda = Cuda()
    try:
        cuda.call("cuInit", 0)
        contexts = [_start(cuda, device) for device in range(cuda.get(ctypes.c_int, "cuDeviceGetCount").value)]
        gpus = os.environ.get("CUDA_VISIBLE_DEVICES", "all")
        print(f"gpu-work: started on {os.uname().nodename} at {time.time():.3f}, GPUs {gpus}", flush=True)
        _hold(cuda, contexts if options.exit_on_fault else [], options.seconds)
    except CudaError as error:
        sys.exit(f"gpu-work: {error}")
    print(f"gpu-work: finished at {time.time():.3f}")
    return 0


def _translate_slurm_indexes():
    """Slurm counts in the order of gres.conf. On a real node a device cgroup makes that come out right."""
    uuids = {str(gpu.slurm_index): gpu["uuid"] for gpu in GPUS}
    names = os.environ.get("CUDA_VISIBLE_DEVICES", "").split(",")
    os.environ["CUDA_VISIBLE_DEVICES"] = ",".join(uuids.get(name, name) for name in names)


def _start(cuda, device):
    context = cuda.get(ctypes.c_void_p, "cuCtxCreate_v2", 0, device)
    module = cuda.get(ctypes.c_void_p, "cuModuleLoadData", PTX)
    kernel = cuda.get(ctypes.c_void_p, "cuModuleGetFunction", module, b"gpuops_check")
    data, count = cuda.get(ctypes.c_uint64, "cuMemAlloc_v2", ctypes.c_size_t(4)), ctypes.c_uint32(1)
    arguments = (ctypes.c_void_p * 2)(ctypes.addressof(data), ctypes.addressof(count))
    cuda.call("cuLaunchKernel", kernel, 1, 1, 1, 1, 1, 1, 0, None, arguments, None)
    cuda.call("cuCtxSynchronize")
    return context


def _hold(cuda, watched, seconds):
    end = time.monotonic() + seconds
    while (left := end - time.monotonic()) > 0:
        time.sleep(min(left, 0.1 if watched else 3600))
        for context in watched:
            cuda.call("cuCtxSetCurrent", context)
            cuda.call("cuCtxSynchronize")
