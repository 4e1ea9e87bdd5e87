# One process for each GPU of one machine or, without GPUs, for each CPU core, connected over gloo.
# `accelerate launch --num_processes N` sets another count. Several machines need it.
compute_environment: LOCAL_MACHINE
distributed_type: MULTI_GPU
num_machines: 1
machine_rank: 0
num_processes: auto
gpu_ids: all
# The loop chooses bf16 itself where the hardware has it.
mixed_precision: "no"
dynamo_config:
  dynamo_backend: "NO"
