---
- name: Verify the GPUs
  gpuops.cluster.gpu_verify:
    gpus: "{{ __gpu_remediation_next.gpus }}"
    dismiss_before: "{{ __gpu_remediation_next.dismiss_before | default(omit, true) }}"
  become: true
  register: __gpu_remediation_result
  failed_when: false
  timeout: "{{ __gpu_remediation_deadline }}"
  ignore_errors: true
