---
- name: Run nvidia-bug-report.sh
  gpuops.cluster.gpu_bug_report:
    patience: "{{ __gpu_remediation_patience }}"
  become: true
  register: __gpu_remediation_result
  failed_when: false
  timeout: "{{ __gpu_remediation_deadline }}"
  ignore_errors: true

- name: Keep the report with the incident's evidence
  when: __gpu_remediation_result.path is defined
  no_log: true # megabytes of the node's logs
  block:
    - name: Read the report
      ansible.builtin.slurp:
        src: "{{ __gpu_remediation_result.path }}"
      become: true
      register: __gpu_remediation_bug_report
      failed_when: false

    - name: Write it on the Slurm host
      ansible.builtin.command:
        argv:
          - sh
          - -c
          - umask 077 && base64 -d > "$0"
          - "{{ __gpu_remediation_next.evidence }}/{{ __gpu_remediation_result.path | basename }}"
        stdin: "{{ __gpu_remediation_bug_report.content }}"
      delegate_to: "{{ gpu_remediation_slurm_host }}"
      become: "{{ __gpu_remediation_cluster.become }}"
      register: __gpu_remediation_written
      changed_when: true
      failed_when: false
      when: __gpu_remediation_bug_report.content is defined

    - name: Note whether it is saved
      ansible.builtin.set_fact:
        __gpu_remediation_result: >-
          {{ __gpu_remediation_bug_report if __gpu_remediation_written is skipped else __gpu_remediation_written }}
