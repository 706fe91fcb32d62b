---
- name: Power cycle the node
  ansible.builtin.command:
    argv: "{{ ['timeout', '--kill-after=5', '100'] + __gpu_remediation_power_cycle_words }}"
  delegate_to: "{{ gpu_remediation_power_cycle_host }}"
  register: __gpu_remediation_result
  changed_when: true
  failed_when: false
  no_log: true # it may hold the BMC's password
