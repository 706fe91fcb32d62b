---
__gpu_status_default_host: "{{ groups['slurm_controller'] | default([]) | first | default('localhost') }}"
# The implicit localhost stands for a cluster only when there is no inventory.
__gpu_status_hosts: "{{ ansible_play_batch | intersect(groups['all']) | sort or ansible_play_batch }}"
__gpu_status_slurm_hosts: >-
  {{ __gpu_status_hosts | map('extract', hostvars) | map(attribute='gpuops_slurm_host', default=__gpu_status_default_host) | list }}
