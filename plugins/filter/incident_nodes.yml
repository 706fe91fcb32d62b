---
DOCUMENTATION:
  name: incident_nodes
  short_description: Gather what a round has learnt of some nodes
  description: Private to this collection's roles and runbooks. It may change in any release.
  author: The gpuops.cluster maintainers (!UNKNOWN)
  options:
    _input:
      description: The hosts' variables.
      type: list
      required: true

RETURN:
  _value:
    description: The option C(nodes) of C(gpu_incident).
    type: list
