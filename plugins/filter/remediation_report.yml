---
DOCUMENTATION:
  name: remediation_report
  short_description: Turn the nodes' outcomes into a report
  description: Private to this collection's roles and runbooks. It may change in any release.
  author: The gpuops.cluster maintainers (!UNKNOWN)
  options:
    _input:
      description: Each node's last decision.
      type: dict
      required: true

RETURN:
  _value:
    description: The report's data and lines, and the hosts that failed.
    type: dict
