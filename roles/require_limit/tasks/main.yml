---
- name: Refuse to run without named nodes
  ansible.builtin.fail:
    msg: "{{ problem }}"
  vars:
    problem: "{{ ansible_limit | default('') | gpuops.cluster.limit_problem(groups) }}"
  when: problem | length > 0
  run_once: true
  tags: always
