"""What programs call: the operations, and the REST routes over them.

drafts        a job in any format as a `JobSpec`       routes     the table of `/v1`
operations    submitting and controlling at once       handlers   its routes that change the queue
transactions  the same, gathered until a commit        problems   bodies in, and failures out
pages         ads of the queue and the history         openapi    the table as a document
events        the journal, from a cursor               route      a row of the table
scans         the history, between two pages
files         uploads and spooled files                file_handlers  their routes

`uploads`, `staging`, `placing` and `quota` take a transaction's files to its procs.
"""
