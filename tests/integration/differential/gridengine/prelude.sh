# Functions for the steps of scenarios. A wait has no limit of its own, as each step has one.

# await COMMAND...: until it succeeds.
await() { until "$@" >/dev/null 2>&1; do sleep 0.2; done; }

# script NAME LINE...: write an executable shell script.
script() { local name=$1; shift; printf '%s\n' '#!/bin/sh' "$@" >"$name"; chmod +x "$name"; }

# rows [OPTION...]: the number, name, state and tasks in each row of qstat, sorted.
rows() { qstat "$@" | awk 'NR > 2 { print $1, $3, $5 (length > 103 && $0 !~ / $/ ? " " $NF : "") }' | sort -n; }

# reaches JOB STATE [COUNT]: wait until the job, given by number, has so many rows in this state.
reaches() { await has_rows "$@"; }
has_rows() { [ "$(rows | awk -v j="$1" -v s="$2" '$1 == j && $3 == s' | wc -l)" = "${3-1}" ]; }

# considered JOB: wait until the scheduler has seen a waiting job. Grid Engine then gives it a priority.
considered() { await has_priority "$1"; }
has_priority() { qstat | awk -v j="$1" '$1 == j && $2 > 0 { found = 1 } END { exit !found }'; }

# gone JOB...: wait until these jobs have left qstat.
gone() { for job; do await is_gone "$job"; done; }
is_gone() { local all; all=$(qstat) && ! grep -q "^ *$1 " <<<"$all"; }

# drained: wait until no job is left. `clear_out` deletes them first.
drained() { await is_empty; }
is_empty() { local all; all=$(qstat) && [ -z "$all" ]; }
clear_out() { qdel -u "$USER" >/dev/null; drained; }

# accounted JOB [COUNT]: wait until qacct has so many records of the job.
accounted() { await has_records "$@"; }
has_records() { [ "$(qacct -j "$1" | grep -c '^jobnumber')" -ge "${2-1}" ]; }

# ending JOB: how each run of the job ended.
ending() { qacct -j "$1" | grep -E '^(failed|exit_status) '; }

# only NAME...: the lines of standard input that begin with one of these words.
only() { local IFS='|'; grep -E "^($*)([: =]|$)"; }

# with NAME=VALUE...: change attributes in the output of `qconf -s*`.
with() { local pair edits=(); for pair; do edits+=(-e "s|^${pair%%=*} .*|${pair%%=*} ${pair#*=}|"); done; sed "${edits[@]}"; }

# finish OPTION...: run a job here to its end, whatever that is.
finish() { qsub -cwd -sync y "$@" >/dev/null 2>&1 || true; }

# idle OPTION...: submit a job that runs until it is deleted.
idle() { qsub -cwd -j y -o /dev/null -b y "$@" sleep 3000; }

# asked JOB...: `qstat -j` without what changes while the job waits or runs.
asked() { qstat -j "$1" | grep -vE '^(usage |binding +[0-9]|scheduling info:| )'; }

# populate: jobs 1 to 3 run in known places, 4 waits for slots, 5 waits for job 1 and 6 is held.
populate() {
    qconf -mattr pe allocation_rule 2 mpi &&
    idle -N lone -l h_rt=900 -q all.q@node1 && reaches 1 r &&
    idle -N spread_over_two -pe mpi 4 -masterq all.q@node1 && reaches 2 r &&
    idle -N sweep -t 2-12:2 -tc 1 -q all.q@node2 && reaches 3 r &&
    idle -N hungry -pe smp 3-4 -l h_vmem=1G -soft -l arch=lx-amd64 -q all.q@node2 && considered 4 &&
    idle -N follower -hold_jid lone && idle -N parked -h -A books
}
