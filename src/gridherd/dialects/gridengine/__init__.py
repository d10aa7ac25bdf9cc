"""Grid Engine 8.1.9's commands. `docs/compatibility.md` lists each deliberate difference.

submitting       submit, options, script, interactive, alter, advance
other arguments  arguments, ranges, dates, errors
starting a job   launch, environment, procedures, parallel, root
`qstat`          listing, rows, columns, details, details_xml, queues, queue_states, queue_summary
other reports    accounting, usage_summary, host_listing, quota_use, advance_reports, mail, schedule_file
`qconf`          config/
for all reports  text
"""

from gridherd import __version__

# Scripts look for this at the top of `-help`.
BANNER = f"SGE 8.1.9 (gridherd {__version__})"
