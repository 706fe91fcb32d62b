---
# Show which GPU nodes are isolated and why, with their history. Only the Slurm host is contacted.
#
#   ansible-playbook status.yml [-l node12] [-e days=30] [-e report=PATH]
- name: Show isolated GPU nodes
  hosts: all,localhost
  gather_facts: false
  roles:
    - role: gpuops.cluster.gpu_status
      gpu_status_days: "{{ days | default(30) }}"
      gpu_status_report: "{{ report | default('') }}"
