# Functions for the steps of scenarios. A wait has no limit of its own, as each step has one.

# await COMMAND...: until it succeeds.
await() { until "$@" >/dev/null 2>&1; do sleep 0.3; done; }

# script NAME LINE...: write an executable shell script.
script() { local name=$1; shift; printf '%s\n' '#!/bin/sh' "$@" >"$name"; chmod +x "$name"; }

# submit LINE...: submit these lines as a submit file.
submit() { printf '%s\n' "$@" >last.sub; condor_submit -terse last.sub; }

# reaches JOB STATUS: wait until all of a cluster, or one proc, has this JobStatus in the queue.
reaches() { await has_status "$@"; }
has_status() { [ "$(condor_q "$1" -af JobStatus | sort -u)" = "$2" ]; }

# ended JOB [COUNT]: wait until the job has left the queue, and the history has so many of its procs.
ended() { await has_ended "$@"; }
has_ended() { [ -z "$(condor_q "$1" -af ProcId)" ] && [ "$(condor_history "$1" -af ProcId | wc -l)" = "${2-1}" ]; }

# drained: wait until no job is left.
drained() { await is_empty; }
is_empty() { local all; all=$(condor_q -af ProcId) && [ -z "$all" ]; }

# only NAME...: these attributes among the ads on standard input.
only() { local IFS='|'; grep -E "^($*) = "; }

# populate: 1.0 has completed, 1.1 runs, no host suits 1.2, 1.3 is held, and 2.0 and 2.1 are too large.
populate() {
    script nap.sh 'exec sleep "$1"' &&
    submit 'executable = nap.sh' 'log = mix.log' '+Colour = "red"' '+Twice = ProcId * 2' 'request_memory = 128' \
        'arguments = $(seconds)' 'requirements = $(needs)' 'hold = $(held)' \
        'queue seconds, held, needs from (' '0 false true' '3000 false true' \
        '3000 false TARGET.OpSysMajorVer > 99' '3000 true true' ')' &&
    submit 'executable = nap.sh' 'arguments = 3000' 'batch_name = nightly' 'request_cpus = 64' \
        'request_memory = 256' 'queue 2' &&
    ended 1.0 && reaches 1.1 2
}
