"""Read a node's GPUs and judge them."""

from __future__ import annotations

from ..plugin_utils.gpu_action import JudgingAction


class ActionModule(JudgingAction):
    module = "gpu_health_info"
