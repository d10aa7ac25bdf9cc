"""DAGMan's files and rules, without a clock or a file of their own. `cli/dagman` runs them.

| Module | Its job |
|---|---|
| `lines`, `parser` | DAG files and rescue files, into a `graph.Dag` |
| `run` | The state machine: which step of which node comes next |
| `jobs` | What the event log says of the nodes' procs |
| `nodes` | A node's submit description, and its scripts' arguments |
| `options`, `reports` | The command line, and the files that a DAG leaves |
"""
