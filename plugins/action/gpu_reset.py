"""The controller's half of the module gpu_reset."""

from __future__ import annotations

from ..plugin_utils.gpu_action import GpuAction


class ActionModule(GpuAction):
    module = "gpu_reset"
