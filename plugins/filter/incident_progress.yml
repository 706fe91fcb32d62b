---
DOCUMENTATION:
  name: incident_progress
  short_description: Merge the answers of several Slurm hosts
  description: Private to this collection's roles and runbooks. It may change in any release.
  author: The gpuops.cluster maintainers (!UNKNOWN)
  options:
    _input:
      description: The registered results of the calls.
      type: list
      required: true

RETURN:
  _value:
    description: Each node's next step or outcome, and whether another round is due.
    type: dict
