"""The one exception that users are meant to see."""


class GpuopsError(Exception):
    """Its message names the cause and, where there is one, the fix."""
