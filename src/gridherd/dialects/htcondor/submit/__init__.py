"""From a submit description to the ads of one cluster, without a clock or a file of its own.

| Module | Its job |
|---|---|
| `surroundings` | What is passed in: the user's files, environment and time |
| `reader`, `conditions`, `queueing` | Lines, `include` and `if`, into definitions and `queue` statements |
| `templates`, `macros`, `functions` | `$(name)` and `$NAME(...)` |
| `commands` | A submit command's value as a number, a size or an expression |
| `program`, `files`, `resources`, `policy`, `plain` | Rules, each from a few commands to a few attributes |
| `expansion` | Runs each rule once for a statement, or for each proc if what it reads varies |
| `command_line`, `reports` | What `condor_submit` takes and prints |

The ads hold what the user said. `core.condor.completion` adds the defaults and the implied requirements.
"""

from gridherd.dialects.htcondor.submit.errors import SubmitError
from gridherd.dialects.htcondor.submit.expansion import Expansion, expand
from gridherd.dialects.htcondor.submit.reader import Description
from gridherd.dialects.htcondor.submit.surroundings import Surroundings

__all__ = ["Description", "Expansion", "SubmitError", "Surroundings", "expand"]
