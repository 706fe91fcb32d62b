---
gpu_status_days: 30
gpu_status_report: ""
