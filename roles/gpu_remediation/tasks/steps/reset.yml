---
- name: Reset the failed GPUs
  gpuops.cluster.gpu_reset:
    gpus: "{{ __gpu_remediation_next.gpus }}"
    mark: "{{ __gpu_remediation_next.mark }}"
    observed_at: "{{ __gpu_remediation_next.observed_at }}"
  become: true
  register: __gpu_remediation_reset
  failed_when: false
  timeout: "{{ __gpu_remediation_deadline }}"
  ignore_errors: true

- name: Verify the reset
  ansible.builtin.import_tasks: verify.yml
  when: __gpu_remediation_reset.outcome | default('') == 'done'
