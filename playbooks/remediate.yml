---
# Diagnose, isolate, repair and verify GPU nodes, and return them to service.
#
#   ansible-playbook remediate.yml -l node12 [--check] [-e report=PATH]
- name: Repair GPU nodes
  # Ansible runs nothing and exits with 0 when a limit matches none of a play's hosts.
  hosts: "{{ 'all,localhost' if groups['all'] or ansible_limit is undefined else undef('No inventory: pass -i') }}"
  gather_facts: false
  roles:
    - role: gpuops.cluster.require_limit
    - role: gpuops.cluster.gpu_remediation
      gpu_remediation_report: "{{ report | default('') }}"
