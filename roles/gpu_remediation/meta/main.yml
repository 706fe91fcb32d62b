---
galaxy_info:
  author: The gpuops.cluster maintainers
  description: Isolate, repair, verify and return Slurm nodes with a faulty NVIDIA GPU
  license: GPL-3.0-or-later
  min_ansible_version: "2.16"
