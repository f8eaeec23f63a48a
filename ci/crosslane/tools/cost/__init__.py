"""What a workload costs: counted instructions, estimated cycles and real time."""
