---
- name: Verify the GPUs
  gpuops.cluster.gpu_verify:
    gpus: "{{ __gpu_remediation_next.gpus }}"
    wait: "{{ gpu_remediation_verify_wait }}"
    commands: "{{ gpu_remediation_verify_commands }}"
    command_timeout: "{{ gpu_remediation_verify_timeout }}"
    dcgm_level: "{{ gpu_remediation_dcgm_level }}"
    dismiss_before: "{{ __gpu_remediation_next.dismiss_before }}"
    patience: "{{ __gpu_remediation_patience }}"
  become: true
  register: __gpu_remediation_result
  failed_when: false
  timeout: "{{ __gpu_remediation_deadline }}"
  ignore_errors: true
