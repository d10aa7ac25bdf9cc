"""`condor_submit_dag`, and `condor_dagman`, the job that runs a DAG by `dialects/htcondor/dag`'s rules."""
