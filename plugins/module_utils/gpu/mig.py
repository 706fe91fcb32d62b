"""Read and rebuild a GPU's MIG layout, which a reset destroys. Runs in a child."""

from __future__ import annotations

import ctypes
from typing import Any, Iterator, TypedDict

from ..errors import GpuopsError
from .nvml import Device


class Instance(TypedDict):
    """A GPU instance, with the profiles of its compute instances."""

    profile: int
    start: int
    size: int
    compute: list[int]


def first_uuid(device: Device) -> str | None:
    """The name under which CUDA finds one of this GPU's instances."""
    for index in range(device.call("GetMaxMigDeviceCount")):
        handle = device.ask("GetMigDeviceHandleByIndex", index)
        if handle is not None:
            return str(device.api.nvmlDeviceGetUUID(handle))
    return None


def read_layout(device: Device) -> list[Instance] | None:
    """None when MIG is off, or when somebody has asked that the next reset turn it off."""
    if device.ask("GetMigMode") != [1, 1]:
        return None
    return [instance for _, instance in _instances(device)]


def restore_layout(device: Device, layout: list[Instance]) -> None:
    """Create what is missing, so that an interrupted attempt can be repeated."""
    api = device.api
    if not device.call("GetMigMode")[0]:
        status = device.call("SetMigMode", api.NVML_DEVICE_MIG_ENABLE)
        if status:
            raise GpuopsError(f"MIG mode stays pending: {api.NVMLError(status)}")
    present = {(found["profile"], found["start"]): (handle, found["compute"]) for handle, found in _instances(device)}
    for instance in layout:
        handle, computes = present.get((instance["profile"], instance["start"]), (None, []))
        if handle is None:
            placement = api.c_nvmlGpuInstancePlacement_t(instance["start"], instance["size"])
            handle = device.call("CreateGpuInstanceWithPlacement", instance["profile"], ctypes.byref(placement))
        for profile in instance["compute"][len(computes) :]:
            api.nvmlGpuInstanceCreateComputeInstance(handle, profile)


def _instances(device: Device) -> list[tuple[Any, Instance]]:
    """In the order of their ids, so that rebuilding hands out the same ids where the driver allows."""
    api = device.api
    found = {}
    for kind in range(api.NVML_GPU_INSTANCE_PROFILE_COUNT):
        profile = device.ask("GetGpuInstanceProfileInfo", kind)
        if profile is None:
            continue
        for handle in _handles(api.nvmlDeviceGetGpuInstances, device.handle, profile, api.c_nvmlGpuInstance_t):
            info = api.nvmlGpuInstanceGetInfo(handle)
            compute = [profile_id for _, profile_id in sorted(_compute_instances(api, handle))]
            place = info.placement
            found[info.id] = handle, Instance(profile=profile.id, start=place.start, size=place.size, compute=compute)
    return [found[number] for number in sorted(found)]


def _compute_instances(api: Any, parent: Any) -> Iterator[tuple[int, int]]:
    """The id and the profile of each."""
    for kind in range(api.NVML_COMPUTE_INSTANCE_PROFILE_COUNT):
        try:
            profile = api.nvmlGpuInstanceGetComputeInstanceProfileInfo(
                parent, kind, api.NVML_COMPUTE_INSTANCE_ENGINE_PROFILE_SHARED
            )
        except (api.NVMLError_NotSupported, api.NVMLError_InvalidArgument):
            continue
        for handle in _handles(api.nvmlGpuInstanceGetComputeInstances, parent, profile, api.c_nvmlComputeInstance_t):
            yield api.nvmlComputeInstanceGetInfo(handle).id, profile.id


def _handles(list_instances: Any, parent: Any, profile: Any, handle_type: Any) -> list[Any]:
    handles, count = (handle_type * profile.instanceCount)(), ctypes.c_uint()
    list_instances(parent, profile.id, handles, ctypes.byref(count))
    return list(handles[: count.value])
