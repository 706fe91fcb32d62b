---
- name: Verify
  hosts: gpu_nodes
  gather_facts: false
  tasks:
    - name: Read what the GPUs went through
      ansible.builtin.command: lab-gpu show
      register: gpus
      changed_when: false

    - name: Check that only the failed GPU was reset, and only once
      ansible.builtin.assert:
        that: (gpus.stdout | from_json).resets | map(attribute='gpus') | list == expected[inventory_hostname]
      vars:
        expected:
          node11: []
          node12: [[3]]

    - name: Check that a user's job can work on all eight GPUs
      ansible.builtin.command:
        cmd: runuser --user alice -- srun --immediate=30 --nodelist={{ inventory_hostname }} --gres=gpu:8 gpu-work 0.1
        chdir: /home/alice
      changed_when: false
