---
# The role repairs a GPU on a lab of two nodes. Run it with `make molecule`.
prerun: false

ansible:
  env:
    ANSIBLE_COLLECTIONS_PATH: ${MOLECULE_SCENARIO_DIRECTORY}/../../../collections
    ANSIBLE_PIPELINING: "true"
    GPUOPS_LAB: ${GPUOPS_LAB:-molecule}
  executor:
    args:
      ansible_playbook:
        - --inventory=${MOLECULE_SCENARIO_DIRECTORY}/inventory

scenario:
  test_sequence:
    - create
    - prepare
    - converge
    - idempotence
    - verify
    - destroy
