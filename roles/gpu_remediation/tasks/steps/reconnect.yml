---
# The key came through Slurm, which authenticates its nodes. It is kept apart from the user's own known hosts.
- name: Trust the replacement's host key
  ansible.builtin.known_hosts:
    path: "{{ __gpu_remediation_known_hosts }}"
    name: "{{ __gpu_remediation_key_alias }}"
    key: "{{ __gpu_remediation_key_alias }} {{ __gpu_remediation_next.replacement.host_key }}"
  delegate_to: localhost
  become: false
  throttle: 1
  register: __gpu_remediation_result
  failed_when: false

- name: Connect to the replacement from now on
  ansible.builtin.set_fact:
    ansible_host: "{{ __gpu_remediation_next.replacement.address }}"
    ansible_ssh_extra_args: >-
      -o HostKeyAlias={{ __gpu_remediation_key_alias }}
      -o GlobalKnownHostsFile={{ __gpu_remediation_known_hosts | quote }}
      {{ ansible_ssh_extra_args | default('') }}
