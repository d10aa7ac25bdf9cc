"""HTCondor's ClassAd language: parsing, evaluation and writing. See docs/classads.md.

Text becomes a tree (`parser`), and the tree becomes closures (`compiler`) when it is first evaluated.
Nothing here reads the clock: `now` is passed in.

    for callers   expr, values, export, deadline, survey
    reading       parser, tree, text
    evaluating    compiler, operators, lookup, scope, limits, draws, trends, functions/
    writing       writing
"""

from gridherd.classad.deadline import next_check
from gridherd.classad.draws import draws_so_far
from gridherd.classad.export import to_json, to_xml
from gridherd.classad.expr import Expr, Reach, parse, reach
from gridherd.classad.limits import OverLimit, strictly
from gridherd.classad.parser import BadExpression
from gridherd.classad.survey import Reference
from gridherd.classad.text import is_name, quote
from gridherd.classad.values import ERROR, UNDEFINED, AbsTime, Ad, Attributes, RelTime, Value
from gridherd.classad.writing import unparse

__all__ = [
    "ERROR",
    "UNDEFINED",
    "AbsTime",
    "Ad",
    "Attributes",
    "BadExpression",
    "Expr",
    "OverLimit",
    "Reach",
    "Reference",
    "RelTime",
    "Value",
    "draws_so_far",
    "is_name",
    "next_check",
    "parse",
    "quote",
    "reach",
    "strictly",
    "to_json",
    "to_xml",
    "unparse",
]
