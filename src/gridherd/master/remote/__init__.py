"""What programs call: the operations, and the REST routes over them.

drafts        a job in any format as a `JobSpec`       routes         the table of `/v1`
sent_files    the files that came with it              route          a row of the table
operations    submitting and controlling at once       openapi        the table as a document
transactions  the same, gathered until a commit        problems       bodies in, and failures out
pages         ads of the queue and the history         handlers       the routes that change the queue
scans         the history, between two pages           file_handlers  those for files
events        the journal, from a cursor               moves          those that checkpoint and drain
files         uploads and spooled files                config, tokens

`uploads`, `staging`, `placing` and `quota` take a transaction's files to its procs.
"""
