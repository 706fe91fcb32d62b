---
- name: Check that the report can be written
  gpuops.cluster.report:
    name: gpuops_remediation
    path: "{{ gpu_remediation_report }}"
  run_once: true
  when: gpu_remediation_report | length > 0

# One task speaks for many hosts, and it cannot see their role variables.
- name: Note each node's settings
  ansible.builtin.set_fact:
    __gpu_remediation_round: 0
    __gpu_remediation_decisions: {}
    __gpu_remediation_settings:
      slurm_host: "{{ gpu_remediation_slurm_host }}"
      become: "{{ gpu_remediation_slurm_command_prefix | length == 0 }}"
      site:
        slurm_bin_dir: "{{ gpu_remediation_slurm_bin_dir }}"
        slurm_conf: "{{ gpu_remediation_slurm_conf }}"
        slurm_command_prefix: "{{ gpu_remediation_slurm_command_prefix }}"
        ledger: "{{ gpu_remediation_ledger }}"
        platform: "{{ gpu_remediation_platform }}"
        max_isolated: "{{ gpu_remediation_max_isolated | string }}"
      node:
        name: "{{ inventory_hostname }}"
        aliases: ["{{ ansible_host | default(inventory_hostname) }}"]
        goal: "{{ gpu_remediation_goal }}"
        jobs: "{{ gpu_remediation_jobs }}"
        wait: "{{ gpu_remediation_wait }}"
        action: "{{ gpu_remediation_action }}"
        max_action: "{{ gpu_remediation_max_action }}"
        repeat_limit: "{{ gpu_remediation_repeat_limit }}"
        boot_timeout: "{{ gpu_remediation_boot_timeout }}"
        can_power_cycle: "{{ gpu_remediation_power_cycle_command | length > 0 }}"
        test_job: "{{ gpu_remediation_test_job }}"
        test_job_options: "{{ gpu_remediation_test_job_options }}"
        adopt_reasons: "{{ gpu_remediation_adopt_reasons }}"
