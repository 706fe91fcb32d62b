---
galaxy_info:
  author: The gpuops.cluster maintainers
  description: Stop a runbook that was not told which nodes to work on
  license: GPL-3.0-or-later
  min_ansible_version: "2.16"
