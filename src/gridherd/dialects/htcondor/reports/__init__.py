"""The text of `condor_q`, `condor_history` and `condor_status`."""
