---
- name: Read the kernel log and the GPUs
  gpuops.cluster.gpu_health_info:
  become: true
  register: __gpu_remediation_result
  failed_when: false
  timeout: "{{ __gpu_remediation_deadline }}"
  ignore_errors: true
