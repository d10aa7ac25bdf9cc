"""The built-in functions. Importing a module registers those that it defines."""

from gridherd.classad.functions import jobs, lists, numbers, patterns, reflection, strings, times
from gridherd.classad.functions.registry import compile_call

__all__ = ["compile_call", "jobs", "lists", "numbers", "patterns", "reflection", "strings", "times"]
