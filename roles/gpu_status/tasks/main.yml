---
- name: Ask Slurm and the ledger
  gpuops.cluster.gpu_incident_info:
    nodes: "{{ members | difference([item, 'localhost']) if ansible_limit is defined else [] }}"
    days: "{{ gpu_status_days }}"
    ledger: "{{ site.gpuops_ledger | default(omit) }}"
    max_isolated: "{{ site.gpuops_max_isolated | default('') | string }}"
    slurm_bin_dir: "{{ site.gpuops_slurm_bin_dir | default(omit) }}"
    slurm_conf: "{{ site.gpuops_slurm_conf | default(omit) }}"
    slurm_command_prefix: "{{ site.gpuops_slurm_command_prefix | default(omit) }}"
  vars:
    members: "{{ __gpu_status_hosts | zip(__gpu_status_slurm_hosts) | selectattr(1, 'eq', item) | map('first') | list }}"
    # A cluster's settings are those of its nodes.
    site: "{{ hostvars[members | reject('eq', item) | first | default(item)] }}"
  loop: "{{ __gpu_status_slurm_hosts | unique }}"
  delegate_to: "{{ item }}"
  become: "{{ site.gpuops_slurm_command_prefix | default([]) | length == 0 }}"
  run_once: true
  register: __gpu_status_answers

- name: Report
  gpuops.cluster.report:
    name: gpuops_status
    data:
      clusters: "{{ dict(statuses | map(attribute='cluster') | zip(statuses)) }}"
    lines: "{{ __gpu_status_answers.results | map(attribute='lines') | flatten }}"
    path: "{{ gpu_status_report }}"
  vars:
    statuses: "{{ __gpu_status_answers.results | map(attribute='status') | list }}"
  run_once: true
