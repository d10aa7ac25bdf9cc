"""Globus GRAM5's job language, RSL, without a clock or a file of its own. See docs/gateway.md.

| Module | Its job |
|---|---|
| `grammar`, `syntax`, `substitution` | Text into a tree, and its variables into text |
| `attributes` | Which attributes there are, and their values as words, numbers and pairs |
| `resources`, `files`, `overrides` | A few RSL attributes each, into a job's |
| `translation` | All of that in order: RSL into a job |
| `description` | A job's ads as a submit file |
| `errors`, `states` | GRAM's numbers |
"""

from gridherd.dialects.gram.context import Context
from gridherd.dialects.gram.description import arguments_of, describe
from gridherd.dialects.gram.errors import Code, GramError, Place
from gridherd.dialects.gram.files import FileCheck
from gridherd.dialects.gram.states import State
from gridherd.dialects.gram.translation import Translation, translate

__all__ = [
    "Code",
    "Context",
    "FileCheck",
    "GramError",
    "Place",
    "State",
    "Translation",
    "arguments_of",
    "describe",
    "translate",
]
