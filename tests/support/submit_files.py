"""Submit descriptions, expanded against the files in the current directory."""

import os

from gridherd.classad import parse
from gridherd.dialects.htcondor.submit import Description, Surroundings, expand
from gridherd.wire.questions import answer

# Noon of 2026-03-04 in UTC.
NOW = 1_772_625_600


class Expanded:
    def __init__(self, text, *, environment=None, seed="", **how):
        self.asked = []
        surroundings = Surroundings(self._ask, os.getcwd(), environment or {}, "alice", 31, NOW, seed=seed)
        how["variables"] = {"executable": "/bin/sh"} | how.get("variables", {})
        self.ads, self.warnings = expand(Description("job.sub", text, **how), surroundings)

    def _ask(self, questions):
        self.asked.append(questions)
        return [answer(question) for question in questions]

    def texts(self, name):
        """The attribute's expression in each proc."""
        return [self.ads.text(name, proc) for proc in range(self.ads.count)]

    def values(self, name):
        return [text and parse(text).constant for text in self.texts(name)]
