---
all:
  vars:
    lab: "{{ inventory_dir }}/../../../../tests/lab/lab"
    ansible_user: root
    ansible_python_interpreter: /usr/bin/python3
    ansible_ssh_executable: "{{ inventory_dir }}/../lab-ssh"
    ansible_ssh_transfer_method: piped
    # The lab's own ssh settings keep connections open, in a place that goes with the lab.
    ansible_ssh_args: ""
  hosts:
    localhost:
      ansible_connection: local
  children:
    slurm_controller:
      hosts:
        ctl:
    gpu_nodes:
      hosts:
        node11:
        node12:
