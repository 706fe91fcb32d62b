"""The options that shape a verdict. Their spec is in plugins/module_utils/gpu/arguments.py."""


class ModuleDocFragment:
    DOCUMENTATION = r"""
options:
  profile:
    description:
      - Whose advice to follow for an Xid.
      - V(nvidia) follows the immediate action in NVIDIA's Xid catalog.
      - V(aws) differs where AWS does. It resets after Xid 94 and replaces after Xid 48, 64 and 120.
    type: str
    choices: [nvidia, aws]
    default: nvidia
  rules:
    description:
      - Site rules, which override the profile. Each has a JMESPath condition C(when) over C(event), C(gpu),
        C(driver) and C(node), an C(action), and optionally an C(urgency) and a C(reason).
      - The first matching rule that names C(event) sets the action for that log event, higher or lower.
      - A rule that does not name C(event) is tried on each GPU's live state, and can only add a finding.
      - Needs the Python package C(jmespath) on the controller.
    type: list
    elements: dict
    default: []
  unknown_action:
    description: The action for an Xid or SXid on which the profile has no advice.
    type: str
    choices: [none, inspect, reset, reboot, replace]
    default: inspect
"""
