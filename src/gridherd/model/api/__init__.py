"""What `/v1` takes and answers, and `gridherd` prints with `--json`. The names of its fields are public."""
