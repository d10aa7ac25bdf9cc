"""Stand-ins for Slurm's commands, for the faults that a real one cannot be made to have.

`sbatch` starts each task at once, with the real wrapper. Files in the directory say what goes wrong.
"""

_DOWN = '[ ! -e down ] || { echo "error: Unable to contact slurm controller" >&2; exit 1; }\n'
_SCRIPTS = {
    "scontrol": 'printf "BOOT_TIME = 1\\nMaxArraySize = 3\\nMaxJobCount = 100\\nSLURM_VERSION = 22.05.8\\n"',
    "sbatch": r"""
        last=
        for word; do
            case $word in --job-name=*) tag=${word#*=};; --array=*) last=${word##*-};; esac
        done
        echo "$tag" >>submissions; id=$(wc -l <submissions); env >environment
        [ ! -e refuse ] || { echo "sbatch: error: invalid partition specified: x" >&2; exit 1; }
        until [ ! -e stall ]; do sleep 0.02; done
        for index in $(seq 0 "${last:-0}"); do
            row="$tag|$id|$([ "$last" ] && echo "$index" || echo N/A)"
            echo "$row|PENDING|0|N/A|N/A|1|n/a|Priority|" >"job.$id.$index"
            [ -e busy ] || (
                if [ -e broken ]; then echo "slurmstepd: error: execve(): no sh" >"$here/slurm.log"
                else (cd "$here"; SLURM_ARRAY_TASK_ID=$index sh "$word"); fi
                echo "$row|COMPLETED|0|1|2|1|node|None|" >"new.$id.$index"
                mv "new.$id.$index" "job.$id.$index"
            ) </dev/null >/dev/null 2>&1 &
        done
        [ ! -e mute ] || { echo "sbatch: error: Socket timed out on send/recv operation" >&2; exit 1; }
        echo "$id"
    """,
    "squeue": "cat job.* 2>/dev/null; true",
    "scancel": 'echo "$@" >>cancelled; rm -f "job.$1".*',
}


def install(directory):
    directory.mkdir()
    for name, body in _SCRIPTS.items():
        (directory / name).write_text(f'#!/bin/sh\nhere=$PWD; cd "${{0%/*}}"\n{_DOWN}{body}\n')
        (directory / name).chmod(0o755)
    return directory
