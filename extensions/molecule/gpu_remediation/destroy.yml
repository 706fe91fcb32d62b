---
- name: Destroy
  hosts: localhost
  gather_facts: false
  tasks:
    - name: Take the lab down
      ansible.builtin.command:
        argv: ["{{ lab }}", down]
      changed_when: true
