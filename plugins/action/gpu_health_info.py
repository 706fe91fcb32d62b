"""The controller's half of the module gpu_health_info."""

from __future__ import annotations

from typing import Any

from ..plugin_utils.gpu_action import GpuAction
from ..plugin_utils.prebuild import prebuild


class ActionModule(GpuAction):
    module = "gpu_health_info"

    def _configure_module(self, module_name: str, module_args: Any, task_vars: dict[str, Any]) -> Any:
        """A role names its next modules in a task variable. They come after this one, since all share one lock."""
        built = super()._configure_module(module_name, module_args, task_vars)
        if len(task_vars.get("ansible_play_batch", ())) == 1:  # other hosts would be kept waiting for that lock
            prebuild(self, task_vars.get("__gpuops_next_modules", ()), task_vars)
        return built
