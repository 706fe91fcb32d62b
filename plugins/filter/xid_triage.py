# Copyright (c) The gpuops.cluster maintainers
# GNU General Public License v3.0+ (see LICENSE or https://www.gnu.org/licenses/gpl-3.0.txt)

from __future__ import annotations

DOCUMENTATION = r"""
name: xid_triage
short_description: Judge the NVIDIA GPU faults in kernel log text
description:
  - Finds Xids, SXids and the driver's other fault messages in the output of C(dmesg), C(journalctl), syslog or
    C(nvidia-bug-report.sh), and says what the node needs.
  - For a file, M(gpuops.cluster.log_triage) gives the same result without loading it into memory.
author: The gpuops.cluster maintainers (!UNKNOWN)
extends_documentation_fragment:
  - gpuops.cluster.diagnosis
options:
  _input:
    description: The log, as text or as a list of lines.
    type: raw
    required: true
"""

EXAMPLES = r"""
- name: Read the kernel's ring buffer
  ansible.builtin.command: dmesg
  register: dmesg
  changed_when: false

- name: Require healthy GPUs
  ansible.builtin.assert:
    that: (dmesg.stdout | gpuops.cluster.xid_triage(profile='aws')).action == 'none'
"""

RETURN = r"""
_value:
  description: The verdict.
  type: dict
  contains:
    action:
      description: The strongest action of any finding, from V(none), V(inspect), V(reset), V(reboot) and V(replace).
      type: str
    events:
      description: Equal log lines folded into one, each with C(kind), C(code), C(pci), C(count) and C(signs).
      type: list
      elements: dict
    findings:
      description: Strongest first, each with C(label), C(meaning), C(action), C(urgency), C(scope) and C(pci).
      type: list
      elements: dict
"""

from collections.abc import Callable, Mapping, Sequence
from typing import TYPE_CHECKING, Any

from ansible.errors import AnsibleFilterError

from ..module_utils.errors import GpuopsError

if TYPE_CHECKING:
    from ..module_utils.gpu.model import Action
    from ..module_utils.gpu.triage import Triage


def xid_triage(
    log: object, profile: str = "nvidia", rules: Sequence[Mapping[str, Any]] = (), unknown_action: Action = "inspect"
) -> Triage:
    # Ansible loads all of a collection's filters in every task that uses any of them.
    from ..module_utils.gpu.kernel_log import BLOCK_SIZE
    from ..module_utils.gpu.triage import triage

    if isinstance(log, (list, tuple)) and all(isinstance(line, str) for line in log):
        log = "\n".join(log)
    if not isinstance(log, str):
        raise AnsibleFilterError("xid_triage needs text or a list of lines, such as a command's stdout")
    chunks = (log[start : start + BLOCK_SIZE].encode(errors="replace") for start in range(0, len(log), BLOCK_SIZE))
    try:
        return triage(chunks, profile, rules, unknown_action)
    except GpuopsError as error:
        raise AnsibleFilterError(str(error)) from None


class FilterModule:
    def filters(self) -> dict[str, Callable[..., Triage]]:
        return {"xid_triage": xid_triage}
