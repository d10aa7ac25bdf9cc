"""Accounting: the files of `usage_records`, and the reports of `/v1/usage`."""
