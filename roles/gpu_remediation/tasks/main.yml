---
- name: Prepare
  ansible.builtin.import_tasks: prepare.yml

# What goes wrong on a node is a result for the next decision, so no step may fail or drop its host.
- name: Work in rounds until every node has an outcome
  ignore_unreachable: true
  module_defaults:
    group/gpuops.cluster.gpu:
      timeout: "{{ gpu_remediation_probe_timeout }}"
      slurm_bin_dir: "{{ gpu_remediation_slurm_bin_dir }}"
      slurm_conf: "{{ gpu_remediation_slurm_conf }}"
      profile: "{{ gpu_remediation_profile }}"
      rules: "{{ gpu_remediation_rules }}"
      unknown_action: "{{ gpu_remediation_unknown_action }}"
    group/gpuops.cluster.verification:
      wait: "{{ gpu_remediation_verify_wait }}"
      commands: "{{ gpu_remediation_verify_commands }}"
      command_timeout: "{{ gpu_remediation_verify_timeout }}"
      dcgm_level: "{{ gpu_remediation_dcgm_level }}"
      patience: "{{ __gpu_remediation_patience }}"
  block:
    - name: Observe
      ansible.builtin.import_tasks: steps/observe.yml
      vars:
        __gpuops_next_modules: [gpu_incident, gpu_reset] # noqa: var-naming[no-role-prefix]

    - name: Decide
      ansible.builtin.import_tasks: decide.yml

- name: Report
  ansible.builtin.import_tasks: report.yml
