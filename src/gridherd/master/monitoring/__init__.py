"""What operators watch: `/metrics`, `/health`, and the log's lines about jobs.

The engine feeds `meters` and `job_log` with each commit. All else is worked out when someone asks.
"""
