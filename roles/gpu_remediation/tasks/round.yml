---
- name: Decide, then isolate, move jobs or return to service
  gpuops.cluster.gpu_incident:
    nodes: "{{ item.nodes }}"
    patience: "{{ item.patience }}"
    platform: "{{ item.site.platform }}"
    ledger: "{{ item.site.ledger }}"
    max_isolated: "{{ item.site.max_isolated }}"
    slurm_bin_dir: "{{ item.site.slurm_bin_dir }}"
    slurm_conf: "{{ item.site.slurm_conf }}"
    slurm_command_prefix: "{{ item.site.slurm_command_prefix }}"
  loop: "{{ ansible_play_batch | map('extract', hostvars) | gpuops.cluster.incident_calls(__gpu_remediation_decisions) }}"
  loop_control:
    label: "{{ item.nodes | length }} of its nodes"
  delegate_to: "{{ item.slurm_host }}"
  become: "{{ item.become }}"
  run_once: true
  register: __gpu_remediation_calls
  failed_when: false

- name: Note the decisions
  ansible.builtin.set_fact:
    __gpu_remediation_round: "{{ __gpu_remediation_round | int + 1 }}"
    __gpu_remediation_decisions: >-
      {{ __gpu_remediation_calls.results | gpuops.cluster.incident_decisions(__gpu_remediation_decisions) }}
  run_once: true

- name: Take each node's step
  ansible.builtin.include_tasks: "steps/{{ __gpu_remediation_next.step }}.yml"
  when: __gpu_remediation_next.step not in ['wait', 'finish']

- name: Go on to the next round
  ansible.builtin.include_tasks: round.yml
  when:
    - ansible_play_batch | map('extract', __gpu_remediation_decisions) | rejectattr('step', 'eq', 'finish') | list | length > 0
    - __gpu_remediation_round | int < __gpu_remediation_most_rounds
