#!/bin/sh
# Counts the primes up to 40 million: an array of 20 tasks, then a job that adds up their results.
set -eu
scripts=$(cd "$(dirname "$0")" && pwd)
work=$(mktemp -d)
trap 'rm -rf "$work"' EXIT
cd "$work"

array=$(qsub -terse -v PATH "$scripts/count.py")
total=$(qsub -terse -hold_jid_ok "$array" "$scripts/total.sh")
qstat
echo
gridherd wait "$array" "$total"
gridherd logs "$total"
