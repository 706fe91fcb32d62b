"""The options that the GPU modules share."""


class ModuleDocFragment:
    DOCUMENTATION = r"""
options:
  timeout:
    description:
      - Seconds that the driver or the journal may take to answer. GPUs are asked in parallel, and one that takes
        longer counts as hung.
    type: float
    default: 30
  lock_timeout:
    description: Seconds to wait for another run's reset or check on this node to end.
    type: float
    default: 300
  slurm_bin_dir:
    description: The directory of Slurm's programs on the node. Found unasked when empty. Slurm is optional.
    type: path
  slurm_conf:
    description: The node's C(slurm.conf). Found unasked when empty.
    type: path
  pynvml_source:
    description: Internal. The action plugin puts the controller's pynvml here, for nodes that have none.
    type: str
requirements:
  - Root, systemd and Python 3.8 or later on the node
  - nvidia-ml-py 12.560 or later, on the node or the controller
notes:
  - Tested against a stand-in for the NVIDIA driver. It has never run on a real GPU.
"""
