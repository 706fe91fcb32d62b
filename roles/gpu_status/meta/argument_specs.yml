---
argument_specs:
  main:
    short_description: Show which GPU nodes are isolated and why, with their history
    description: Asks each Slurm host of the play once, and contacts no node. A limit narrows it to those nodes.
    options:
      gpu_status_days:
        description: How far the history goes back.
        type: float
        default: 30
      gpu_status_report:
        description: A file on the controller for the result as JSON.
        type: str
        default: ""
