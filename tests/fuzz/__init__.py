"""Harnesses for atheris, one module for each parser. `python -m fuzz` runs one; see `__main__`.

A harness has `SEEDS`, which are good inputs, `WORDS`, which the fuzzer splices in, and `accepts(text)`. That
takes the text as far as the product would, and is false if the parser refuses it with its own error. Any
other exception is a fault. No harness runs a command, opens a path or fetches a URL that its input names.
"""

HARNESSES = ("qsub", "qconf", "submit_files", "classads", "rsl", "dag_files", "event_logs")
