#!/usr/bin/env python3
# fmt: off
#$ -N count -cwd -o count.$TASK_ID -l h_rt=0:5:0
#$ -t 1-40000000:2000000
# fmt: on
"""Prints how many primes there are in this task's stretch of the numbers."""

import math
import os

first = int(os.environ["SGE_TASK_ID"])
end = first + int(os.environ["SGE_TASK_STEPSIZE"])
first = max(first, 2)

composite = bytearray(end - first)
for factor in range(2, math.isqrt(end) + 1):
    start = max(factor * factor, first + -first % factor)
    composite[start - first :: factor] = b"\1" * len(range(start, end, factor))
print(composite.count(0))
