"""The dashboard: a page in `static/`, and a server in the caller's own process that the page talks to.

The server passes `/v1` on to the master as the caller, so the page has the caller's rights and no others.
`access` keeps everyone else out.
"""
