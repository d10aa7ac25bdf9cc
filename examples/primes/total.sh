#!/bin/sh
#$ -N total -cwd
awk '{ sum += $1 } END { print "There are " sum " primes up to 40 million." }' count.[0-9]*
