"""What `/v1` tells of jobs and hosts. `remote/routes.py` has the paths, and `views` makes the answers."""
