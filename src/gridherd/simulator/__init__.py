"""Workloads without processes: traces on a virtual clock, and hosts that only pretend to run jobs."""
