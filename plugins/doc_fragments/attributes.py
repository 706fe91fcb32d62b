"""The attributes that every module states."""


class ModuleDocFragment:
    DOCUMENTATION = r"""
options: {}
attributes:
  check_mode:
    description: Can predict its changes without making them.
  diff_mode:
    description: Can show what it changed, or would change.
  idempotent:
    description: A second run with the same arguments changes nothing.
"""
