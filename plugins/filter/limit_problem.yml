---
DOCUMENTATION:
  name: limit_problem
  short_description: Say why a limit is not safe to run on
  description: Private to this collection's roles and runbooks. It may change in any release.
  author: The gpuops.cluster maintainers (!UNKNOWN)
  options:
    _input:
      description: The value of C(ansible_limit).
      type: str
      required: true

RETURN:
  _value:
    description: The reason, or nothing.
    type: str
