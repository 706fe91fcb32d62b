---
- name: Create
  hosts: localhost
  gather_facts: false
  tasks:
    - name: Boot the lab
      ansible.builtin.command:
        argv: ["{{ lab }}", up, --nodes=2]
      changed_when: true
