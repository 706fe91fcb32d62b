---
# Verify nodes after a repair by hand and return them to service, or acknowledge that they stay held.
#
#   ansible-playbook release.yml -l node12 [-e acknowledge=true] [--check] [-e report=PATH]
- name: Release GPU nodes
  # Ansible runs nothing and exits with 0 when a limit matches none of a play's hosts.
  hosts: "{{ 'all,localhost' if groups['all'] or ansible_limit is undefined else undef('No inventory: pass -i') }}"
  gather_facts: false
  tasks:
    - name: Check the limit
      ansible.builtin.import_role:
        name: gpuops.cluster.require_limit
        rolespec_validate: false

    - name: Release the nodes
      ansible.builtin.import_role:
        name: gpuops.cluster.gpu_remediation
        rolespec_validate: false # the role does it, once for all hosts
      vars:
        gpu_remediation_goal: "{{ 'acknowledge' if acknowledge | default(false) | bool else 'release' }}"
        gpu_remediation_report: "{{ report | default('') }}"
