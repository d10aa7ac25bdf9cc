"""Job event logs, in HTCondor's text and XML. See docs/htcondor.md."""
