---
- name: Notify the webhook
  ansible.builtin.uri:
    url: "{{ gpu_remediation_webhook }}"
    method: POST
    body_format: json
    body: "{{ __gpu_remediation_summary.notification }}"
    status_code: [200, 201, 202, 204]
    timeout: 10
  delegate_to: localhost
  become: false
  run_once: true
  register: __gpu_remediation_notified
  failed_when: false
  no_log: true # the URL is the secret
  when: gpu_remediation_webhook | length > 0 and not ansible_check_mode and __gpu_remediation_summary.notification is truthy

- name: Report what was found and done
  gpuops.cluster.report:
    name: gpuops_remediation
    data: "{{ __gpu_remediation_summary.data }}"
    lines: "{{ __gpu_remediation_summary.lines + warnings }}"
    path: "{{ gpu_remediation_report }}"
  vars:
    status: "{{ __gpu_remediation_notified.status | default(200 if __gpu_remediation_notified is skipped else -1) }}"
    warnings: "{{ [] if status | int // 100 == 2 else ['The webhook was not notified: status ' ~ status] }}"
  run_once: true

- name: Fail the nodes that are not in service
  ansible.builtin.fail:
    msg: "{{ __gpu_remediation_next.headline }}"
  when: not __gpu_remediation_next.succeeded
