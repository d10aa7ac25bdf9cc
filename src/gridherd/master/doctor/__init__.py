"""`/v1/doctor`: a table of small checks, which the master runs on its own host and as its own user."""
