---
- name: Take each node's step
  ansible.builtin.include_tasks: "steps/{{ __gpu_remediation_next.step }}.yml"
  when: __gpu_remediation_next.step not in ['wait', 'finish']

- name: Decide again
  ansible.builtin.import_tasks: decide.yml
