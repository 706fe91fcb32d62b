---
requires_ansible: ">=2.16.0"

action_groups:
  diagnosis: [gpu_health_info, gpu_verify]
  gpu: [gpu_health_info, gpu_reset, gpu_verify]
  slurm: [gpu_incident, gpu_incident_info, slurm_jobs, slurm_node, slurm_reservation]
