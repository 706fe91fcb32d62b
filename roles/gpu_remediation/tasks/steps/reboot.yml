---
# For clusters without a RebootProgram.
- name: Reboot the node
  gpuops.cluster.node_reboot:
    boot_id: "{{ __gpu_remediation_next.boot_id }}"
    slurm_bin_dir: "{{ gpu_remediation_slurm_bin_dir }}"
    slurm_conf: "{{ gpu_remediation_slurm_conf }}"
  become: true
  register: __gpu_remediation_result
  failed_when: false
  timeout: "{{ __gpu_remediation_deadline }}"
  ignore_errors: true
