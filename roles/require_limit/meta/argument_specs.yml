---
argument_specs:
  main:
    short_description: Stop a runbook that was not told which nodes to work on
    description: Fails when the limit is missing, empty or V(all), or names a host that the inventory lacks.
    options: {}
