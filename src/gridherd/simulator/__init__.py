"""Workloads without processes: traces on a virtual clock, trials under faults, and make-believe hosts."""
