---
galaxy_info:
  author: The gpuops.cluster maintainers
  description: Show which GPU nodes are isolated and why, with their history
  license: GPL-3.0-or-later
  min_ansible_version: "2.16"
