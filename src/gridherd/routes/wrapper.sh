# The rest is the same for every job. gh_job sets the settings of the attempt gh_index, and defines its steps.
# Each process and each file here is paid for by every task, and `read` makes a system call for each byte.

# A record is a list of `name=value`, each ended by a NUL.
gh_write() { printf '%s\000' "$@"; }

gh_clock() { read -r gh_now gh_rest </proc/uptime; }

# Sets gh_found to the program $1, as it is found on the path $2.
gh_find() {
  gh_found=$1 gh_rest=$2:
  case $1 in */*) gh_rest= ;; esac
  while [ "$gh_rest" ]; do
    gh_found=${gh_rest%%:*} gh_rest=${gh_rest#*:}
    gh_found=${gh_found:-.}/$1
    [ -f "$gh_found" ] && [ -x "$gh_found" ] && return
    gh_found=
  done
  [ -f "$gh_found" ] && [ -x "$gh_found" ]
}

# Prints the names in a list such as `a[01-03,7]b[1-2],c`, each after the prefix $2.
gh_expand() (
  list=$1
  while [ "$list" ]; do
    name=
    while plain=${list%%[[,]*}; name=$name$plain; list=${list#"$plain"}; [ "${list#\[}" != "$list" ]; do
      name=$name${list%%\]*}] list=${list#*\]}
    done
    list=${list#,}
    case $name in *\[*) ;; *) echo "$2$name"; continue ;; esac
    head=$2${name%%\[*} tail=${name#*\]} ranges=${name#*\[}
    IFS=,
    for range in ${ranges%%\]*}; do
      first=${range%-*} last=${range#*-}
      # A leading zero would make a number octal.
      n=${first#"${first%%[!0]*}"} last=${last#"${last%%[!0]*}"}
      while [ "${n:=0}" -le "${last:-0}" ]; do
        number=$n n=$((n + 1))
        while [ ${#number} -lt ${#first} ]; do number=0$number; done
        if [ "$tail" ]; then gh_expand "$tail" "$head$number"; else echo "$head$number"; fi
      done
    done
  done
)

# Prints a host and some of its slots on each line.
gh_slurm_shares() {
  counts=${SLURM_TASKS_PER_NODE:-1}, repeats=0
  for name in $(gh_expand "$SLURM_JOB_NODELIST" ''); do
    if [ "$repeats" -le 0 ]; then
      count=${counts%%,*} counts=${counts#*,} repeats=1
      case $count in *x*) repeats=${count#*x} repeats=${repeats%?} count=${count%%\(*} ;; esac
    fi
    repeats=$((repeats - 1))
    echo "$name $((${count:-1} * ${SLURM_CPUS_PER_TASK:-1}))"
  done
}

gh_htcondor_shares() {
  for slot in $(sed -n 's/^RemoteHosts = "\(.*\)"$/\1/p' "$_CONDOR_JOB_AD" | tr , ' '); do
    slot=${slot##*@}
    echo "${slot%%.*} $((gh_slots / _CONDOR_NPROCS))"
  done
}

# Sets gh_hosts to `NAME SLOTS NAME SLOTS ...`, with this host first.
gh_survey() {
  gh_hosts=
  case $gh_parallel:$gh_engine:${SLURM_JOB_NODELIST-}:${_CONDOR_NPROCS:-1} in
    yes:slurm:*[[,]* | yes:htcondor:*:[2-9] | yes:htcondor:*:[1-9][0-9]*)
      gh_hosts=$("gh_${gh_engine}_shares" | awk -v here="$gh_host" '
        !($1 in slots) && $1 != here { others[++n] = $1 }
        { slots[$1] += $2 }
        END { if (here in slots) print here, slots[here]; for (i = 1; i <= n; i++) print others[i], slots[others[i]] }')
  esac
  set -- ${gh_hosts:-$gh_host $gh_slots}
  gh_hosts=$* gh_nhosts=$(($# / 2))
}

gh_host_file() {
  while [ $# -gt 0 ]; do echo "$1 $2 $gh_queue@$1 UNDEFINED"; shift 2; done
}

# The next four functions run in the process that becomes a step's program.
gh_cannot() {
  gh_errno=2 gh_rest=$2
  # What is in the way is the last part of the path that exists.
  while [ ! -e "$gh_rest" ] && [ "${gh_rest%/*}" != "$gh_rest" ]; do gh_rest=${gh_rest%/*}; done
  if [ "$gh_rest" = "$2" ]; then
    [ -e "$2" ] && gh_errno=13
    [ "$1" = directory ] && [ -f "$2" ] && gh_errno=20
  elif [ -f "$gh_rest" ]; then gh_errno=20
  elif [ -d "$gh_rest" ] && [ ! -x "$gh_rest" ]; then gh_errno=13
  fi
  gh_write "subject=$1" "path=$2" "errno=$gh_errno" >"$gh_root/failure"
  exit 1
}

# Takes a descriptor, a mode, a path, the name to use if that is a directory, and a variable for the result.
gh_stream() {
  gh_path=$3
  [ "$4" ] && [ -d "$3" ] && gh_path=${3%/}/$4
  [ "$2" = merge ] && gh_path=$gh_stdout
  case $1 in 1) gh_stdout=$gh_path ;; 2) gh_stderr=$gh_path ;; esac
  [ "$5" ] && export "$5=$gh_path"
  if [ -z "$gh_shared" ]; then
    [ "$2" = merge ] && exec 5>&1
    return
  fi
  [ "$2" = empty ] && true >"$gh_path"
  case $1 in
    0) command exec <"$gh_path" || gh_cannot input "$gh_path" ;;
    1) command exec >>"$gh_path" || gh_cannot output "$gh_path" ;;
    2) command exec 5>>"$gh_path" || gh_cannot error "$gh_path" ;;
  esac
}

# A limit above the worker's own hard one leaves that in force.
gh_limit() {
  { [ "$3" ] && ulimit "$1" "$3"; } || ulimit -S "$1" "$(ulimit -H "$1")"
  [ "$2" ] && ulimit -S "$1" "$2"
} 2>/dev/null

# Takes a count, so many variables that only `env` can set, and a command.
gh_execute() {
  gh_count=$1 gh_words=
  # Only references to the variables are evaluated, and never their text.
  while shift; [ $((gh_count -= 1)) -ge 0 ]; do
    eval "gh_odd$gh_count=\$1"
    gh_words="$gh_words \"\$gh_odd$gh_count\""
  done
  gh_find "$1" "${PATH:-/bin:/usr/bin}" || gh_cannot program "$1"
  if [ "$gh_machine" != "$gh_master" ] && [ -r "$gh_contact" ]; then
    { read -r GRIDHERD_URL; read -r GRIDHERD_TOKEN; read -r GRIDHERD_CA_FILE; } <"$gh_contact"
    export GRIDHERD_URL GRIDHERD_TOKEN GRIDHERD_CA_FILE
  fi
  echo "$gh_pid" >"$gh_root/$gh_step.pid"
  case $gh_step in prolog | before | job) [ -e "$gh_root/stop" ] && kill -s KILL "$gh_pid" ;; esac
  if [ "$gh_step" = job ]; then
    gh_write "pid=$gh_pid" "stdout=$gh_stdout" "stderr=$gh_stderr" "scratch=$gh_scratch" >>"$gh_start"
  fi
  set -- ${gh_niceness:+"$gh_nice" -n $gh_niceness} "$gh_setsid" -- "$@"
  eval "exec \"\$gh_env\" \$gh_unignore -- $gh_words \"\$@\" 2>&5 5>&- 6<&-"
}

# Sends the wrapper the signal $2 after $1 seconds.
gh_timer() {
  "$gh_setsid" /bin/sh -c 'sleep "$1" && kill -s "$2" "$3"' timer "$1" "$2" $$ </dev/null >/dev/null 2>&1 7>&- &
  gh_timers="$gh_timers $! -$!"
}

# An engine that tracks only process groups cannot see the job. If it kills the wrapper, this ends the job.
gh_guard() {
  # A here-document is a pipe, which /proc opens for writing. Before bash 5.1 it is a file.
  exec 8<<END

END
  if [ -p /proc/self/fd/8 ] && [ -w /proc/self/fd/8 ]; then
    read -r gh_rest <&8
    exec 7>/proc/self/fd/8
  else
    mkfifo "$gh_root/alive" || return
    exec 7<>"$gh_root/alive" 8<"$gh_root/alive"
  fi
  # A step that is just starting adds files, which may come too late for the first rm.
  gh_watch='trap "" HUP TERM USR1 USR2; set +f; read -r _
    for f in "$1"/*.pid; do read -r p <"$f" && kill -9 "-$p"; done
    rm -rf "$1" || rm -rf "$1"'
  set -- "$gh_root"
  # Slurm may kill the wrapper's process group alone. From HTCondor's kill, a session is no shelter.
  (
    exec <&8 >/dev/null 2>&1 7>&-
    [ "$gh_engine" = htcondor ] || exec "$gh_setsid" /bin/sh -c "$gh_watch" guard "$@"
    eval "$gh_watch"
  ) &
  gh_guardian=$!
  exec 8<&-
}

gh_stop_timers() {
  for gh_pid in $gh_timers; do kill -9 "$gh_pid"; done
  gh_timers=
} 2>/dev/null

# To the step's process group, or with $2 to its first process alone.
gh_signal() {
  read -r gh_pid <"$gh_root/$gh_step.pid" || return
  { [ -z "$2" ] && kill "-$1" "-$gh_pid"; } || kill "-$1" "$gh_pid"
} 2>/dev/null

gh_stop() {
  case $gh_step in after | epilog | over) return ;; esac
  [ "$gh_stopped" ] && return
  gh_stopped=$1
  [ "$gh_made" ] && true >"$gh_root/stop"
  if [ "$gh_warning" ]; then
    gh_signal CONT
    gh_signal "$gh_warning" "$gh_proc"
    gh_timer "$gh_grace" PROF
  else
    gh_signal KILL
  fi
}

gh_on_soft_limit() {
  gh_warned=soft_time
  gh_signal USR1
  gh_timer "$gh_grace" PROF
}

# Runs the step $1, and sets gh_status to `exit N`, `signal N` or `unstarted`.
gh_run() {
  gh_step=$1
  (
    trap : HUP TERM USR1 USR2
    (
      # In a subshell, $$ is still the wrapper.
      cd -P /proc/self && gh_pid=${PWD##*/} && cd "$OLDPWD"
      [ -z "$gh_shared" ] || cd -P "$gh_directory" || gh_cannot directory "$gh_directory"
      unset OLDPWD
      umask "$gh_umask"
      "gh_step_$1"
    ) <&6
    gh_code=$?
    [ "$1" = job ] && read -r gh_rest </proc/self/stat && gh_write "stat=${gh_rest##*) }" >>"$gh_end"
    exit $gh_code
  ) 5>&2 2>"$gh_root/said" 7>&- &
  gh_runner=$! gh_eldest=${gh_eldest:-$!}
  # A trap cuts a wait short.
  while gh_trapped=; wait $gh_runner; gh_code=$?; [ "$gh_trapped" ] && [ $gh_code -gt 128 ]; do
    kill -0 $gh_runner 2>/dev/null || { wait $gh_runner; gh_rest=$?; [ $gh_rest = 127 ] || gh_code=$gh_rest; break; }
  done
  gh_status="exit $gh_code"
  if [ -e "$gh_root/failure" ]; then
    gh_status=unstarted
    { gh_write "unstarted=$1"; cat "$gh_root/failure"; gh_write "said=$(cat "$gh_root/said")"; } >>"$gh_end"
    rm "$gh_root/failure"
  elif [ $gh_code -gt 128 ] && [ -s "$gh_root/said" ]; then
    # The status cannot tell `exit 137` from SIGKILL, but a shell remarks only on the signal.
    gh_status="signal $((gh_code - 128))"
  fi
  gh_write "$1=$gh_status" >>"$gh_end"
  [ "$gh_status" = "exit 0" ]
}

gh_note_usage() {
  gh_clock
  gh_peak=
  # Only a control group that the engine has made for this job tells of this job.
  while IFS=: read -r gh_rest gh_kind gh_path; do
    case $gh_kind:$gh_path in
      :*/job_[0-9]* | :*/htcondor/*slot*) read -r gh_peak <"/sys/fs/cgroup$gh_path/memory.peak" ;;
      memory:*/job_[0-9]*) read -r gh_peak <"/sys/fs/cgroup/memory$gh_path/memory.max_usage_in_bytes" ;;
    esac
  done </proc/self/cgroup
  gh_write "job_ended=$gh_now" "peak=$gh_peak" >>"$gh_end"
} 2>/dev/null

gh_run_steps() {
  gh_skipped=
  for gh_next in $gh_steps; do
    case " $gh_skipped " in *" $gh_next "*) continue ;; esac
    case $gh_next in
      after | epilog) gh_step=$gh_next; gh_stop_timers; gh_timer "$gh_epilogue" PROF ;;
    esac
    gh_run "$gh_next" && [ -z "$gh_stopped" ]
    # What has been set up is taken down.
    case $?:$gh_next:$gh_status:$gh_last in
      *:job:[es]*) gh_exit=$gh_code; gh_note_usage ;;
      0:* | *:after:* | *:epilog:*) ;;
      *:prolog:* | *:unstarted:) break ;;
      *:unstarted:prolog) gh_skipped='job after' ;;
      *) gh_skipped=job ;;
    esac
    gh_last=$gh_next
  done
}

# A daemon has left its process group, but seldom its environment.
gh_end_daemons() {
  read -r gh_rest </proc/loadavg
  gh_pid=${gh_rest##* }
  gh_clock
  # Only the ids given out since the first step can be the job's, unless they have had time to wrap around.
  if [ $((${gh_now%.*} - ${gh_began%.*})) -lt 2 ] &&
    [ "$gh_pid" -gt "$gh_eldest" ] && [ "$gh_pid" -lt $((gh_eldest + 100)) ]
  then
    set --
    while [ $gh_pid -gt $gh_eldest ]; do
      [ -e /proc/$gh_pid ] && set -- "$@" /proc/$gh_pid/environ
      gh_pid=$((gh_pid - 1))
    done
  else
    set +f
    set -- /proc/[0-9]*/environ
  fi
  [ $# = 0 ] || for gh_path in $(grep -lszxF "TMPDIR=$gh_scratch" "$@"); do
    gh_path=${gh_path%/*}
    kill -9 "${gh_path##*/}"
  done
}

gh_clean_up() {
  kill -9 "$gh_guardian"
  for gh_next in $gh_steps; do
    read -r gh_pid <"$gh_root/$gh_next.pid" && kill -9 "-$gh_pid"
  done
  gh_end_daemons
  rm -rf "$gh_root" || { chmod -R u+rwx "$gh_root"; rm -rf "$gh_root"; }
} 2>/dev/null

# The name is short, as jobs make sockets under $TMPDIR, whose paths may have only 107 bytes.
gh_make_scratch() {
  read -r gh_rest </proc/sys/kernel/random/uuid || gh_rest=$$
  gh_root=$gh_base/gh${gh_rest%%-*}
  gh_job
  gh_said=$(mkdir "$gh_root" "$gh_scratch" 2>&1) || { rmdir "$gh_scratch" "$gh_root" 2>/dev/null; false; }
}

# Sets gh_unignore, gh_now, and gh_date as it was at the uptime gh_dated.
# A batch's tasks on one machine share the answers for a minute.
gh_ask_machine() {
  gh_answers=/dev/null
  [ "$gh_shared" ] && read -r gh_rest </proc/sys/kernel/random/boot_id && gh_answers=$gh_here/$gh_machine.$gh_rest
  if read -r gh_date gh_dated gh_unignore <"$gh_answers"; then
    gh_clock
    [ $((${gh_now%.*} - ${gh_dated%.*})) -lt 60 ] && return
  fi
  # A shell makes what it runs in the background ignore these two.
  gh_unignore=--default-signal=INT,QUIT
  "$gh_env" $gh_unignore --version >/dev/null
  gh_code=$?
  [ $gh_code = 0 ] || gh_unignore=
  gh_date=$(date +%s.%N)
  gh_clock
  gh_dated=$gh_now
  # A command that was killed has given no answer.
  [ $gh_code -le 128 ] && [ "$gh_date" ] && echo "$gh_date $gh_dated $gh_unignore" >"$gh_answers"
} 2>/dev/null

gh_main() {
  # Otherwise bash counts file sizes in other blocks.
  [ "${BASH_VERSION-}" ] && set -o posix
  set -f
  export PATH="${PATH:+$PATH:}/usr/bin:/bin"
  gh_index=${1:-${SLURM_ARRAY_TASK_ID:-0}}
  [ "$gh_index" -ge 0 ] && [ "$gh_index" -lt "$gh_attempts" ] || exit 64
  read -r gh_machine </proc/sys/kernel/hostname
  gh_host=${SLURMD_NODENAME:-${gh_machine%%.*}}
  gh_here=${gh_shared:-$PWD}
  gh_start=$gh_here/$gh_index.start gh_end=$gh_here/$gh_index.end
  if [ "$gh_engine" = htcondor ] && [ "${_CONDOR_PROCNO:-0}" != 0 ]; then
    # The pool ends the other nodes when the first one ends.
    [ "$gh_shared" ] || true >"$gh_end"
    exec sleep 2147483647
  fi
  { read -r gh_rest; read -r gh_rest gh_umask; } </proc/self/status
  # Linux tells it from 4.7 on.
  [ "$gh_rest" = Umask: ] || gh_umask=$(umask)
  umask 077
  # This opens with O_EXCL, which is atomic on NFS too.
  set -C
  if ! true >"$gh_start"; then
    echo "gridherd: this attempt has been started or withdrawn before; nothing is run" >&2
    exit 75
  fi
  set +C
  true >"$gh_end"
  gh_step= gh_stopped= gh_warned= gh_timers= gh_last= gh_made= gh_eldest= gh_niceness= gh_exit=1
  trap 'gh_trapped=1; gh_stop engine' HUP TERM USR2
  trap 'gh_trapped=1; gh_signal USR1' USR1
  trap 'gh_trapped=1; gh_signal STOP' TSTP
  trap 'gh_trapped=1; gh_signal CONT' CONT
  trap 'gh_trapped=1; gh_on_soft_limit' ALRM
  trap 'gh_trapped=1; gh_stop hard_time' VTALRM
  trap 'gh_trapped=1; gh_stopped=${gh_stopped:-$gh_warned}; gh_signal KILL' PROF
  gh_survey
  gh_find env "$PATH"; gh_env=$gh_found
  gh_ask_machine
  gh_began=$gh_now
  set -- "date=$gh_date" "dated=$gh_dated" "clock=$gh_began" "hosts=$gh_hosts"
  gh_write "$@" >>"$gh_start"
  gh_write "$@" >>"$gh_end"
  gh_base=${gh_tmp:-${TMPDIR:-/tmp}}
  gh_find nice "$PATH"; gh_nice=$gh_found
  gh_find setsid "$PATH"; gh_setsid=$gh_found
  if [ -z "$gh_setsid" ]; then
    gh_write "unfit=the worker has no setsid" >>"$gh_end"
  elif ! gh_make_scratch; then
    gh_write unstarted=job subject=scratch "path=$gh_base" errno=2 "said=$gh_said" >>"$gh_end"
  else
    gh_made=yes
    [ "$gh_stopped" ] && true >"$gh_root/stop"
    [ "$gh_parallel" ] && gh_host_file $gh_hosts >"$gh_root/pe_hostfile"
    gh_files
    # With --export=NONE, srun would give the job's processes none of its variables.
    [ "${SLURM_EXPORT_ENV-}" ] && SLURM_EXPORT_ENV=ALL
    [ "$gh_gpus" ] && export "$gh_gpus=$(echo "${CUDA_VISIBLE_DEVICES-}" | tr , ' ')"
    gh_guard
    [ "$gh_soft" ] && gh_timer "$gh_soft" ALRM
    [ "$gh_hard" ] && gh_timer "$gh_hard" VTALRM
    exec 6<&0
    gh_run_steps
    gh_step=over
    gh_stop_timers
    gh_clean_up
  fi
  gh_clock
  # Only this file comes back from a worker that shares none.
  { [ "$gh_shared" ] || cat "$gh_start"; gh_write "stopped=$gh_stopped" "warned=$gh_warned" "ended=$gh_now"; } >>"$gh_end"
  [ "$gh_shared" ] || rm -f "$gh_start"
  exit "$gh_exit"
}

gh_main "$@"
