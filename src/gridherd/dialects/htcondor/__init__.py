"""HTCondor's text, both ways. Its quirks stay here.

making a cluster  submit/, sent_ads, uploaded, cluster, quoting
command lines     arguments, actions, edits
starting a proc   launch, launched, files
reports           reports/, event_log/, site_view
DAGMan            dag/
a route's pool    pool/
"""
