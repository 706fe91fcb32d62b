---
# The modules on their own: reset one GPU step by step, with no ledger and no ladder.
#
#   ansible-playbook examples/runbook.yml -l node12 -e gpu=0000:2a:00
- name: Reset one GPU by hand
  hosts: gpu_nodes
  gather_facts: false
  become: true
  vars:
    slurm_host: "{{ groups['slurm_controller'][0] }}"
  roles:
    - role: gpuops.cluster.require_limit
  tasks:
    - name: Read the GPUs
      gpuops.cluster.gpu_health_info:
      register: observed

    - name: Reserve the node
      gpuops.cluster.slurm_reservation:
        name: "repair-{{ inventory_hostname }}"
        nodes: ["{{ inventory_hostname }}"]
        flags: [ignore_jobs, maint]
      delegate_to: "{{ slurm_host }}"

    - name: Drain it
      gpuops.cluster.slurm_node:
        nodes: ["{{ inventory_hostname }}"]
        state: drained
        reason: GPU reset
      delegate_to: "{{ slurm_host }}"

    - name: Requeue the job on that GPU
      gpuops.cluster.slurm_jobs:
        nodes: ["{{ inventory_hostname }}"]
        gres_indexes: "{{ (observed.health.gpus | selectattr('pci', 'eq', gpu) | first).gres_indexes }}"
        state: requeued
        wait: 300
      delegate_to: "{{ slurm_host }}"

    - name: Reset the GPU
      gpuops.cluster.gpu_reset:
        gpus: ["{{ gpu }}"]
        mark: "{{ observed.health.mark }}"

    - name: Verify it
      gpuops.cluster.gpu_verify:
        gpus: ["{{ gpu }}"]

    - name: Resume the node
      gpuops.cluster.slurm_node:
        nodes: ["{{ inventory_hostname }}"]
        state: resumed
        reason: GPU reset
      delegate_to: "{{ slurm_host }}"

    - name: Delete the reservation
      gpuops.cluster.slurm_reservation:
        name: "repair-{{ inventory_hostname }}"
        state: absent
      delegate_to: "{{ slurm_host }}"
