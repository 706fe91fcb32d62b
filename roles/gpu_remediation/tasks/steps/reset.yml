---
- name: Reset the failed GPUs and verify them
  gpuops.cluster.gpu_reset:
    gpus: "{{ __gpu_remediation_next.gpus }}"
    mark: "{{ __gpu_remediation_next.mark }}"
    observed_at: "{{ __gpu_remediation_next.observed_at }}"
    verify: true
  become: true
  register: __gpu_remediation_result
  failed_when: false
  timeout: "{{ __gpu_remediation_deadline }}"
  ignore_errors: true
