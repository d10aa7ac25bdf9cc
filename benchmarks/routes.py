"""An array through a route, against the same array given to the engine directly.

Run it inside a pool: `tests/peers/ENGINE --tuned -- python benchmarks/routes.py ENGINE [TASKS]`.
Each time runs from the submitting command until the submitter knows that all tasks have ended.
"""

import statistics
import sys
from pathlib import Path

from harness import BIN, daemons, fresh_home, run, seconds, write_script

ROUNDS = 3
GOAL = 1.2
DESCRIPTION = "executable = job.sh\nshould_transfer_files = NO\nlog = log\nqueue {tasks}\n"
DIRECT = {
    # `sbatch --wait` polls ever more slowly, which would flatter the route.
    "slurm": "sbatch --array=1-{tasks} --output=/dev/null job.sh"
    ' && until [ -z "$(squeue --me --noheader)" ]; do sleep 0.5; done',
    "htcondor": "condor_submit job.sub && condor_wait log",
}
ROUTED = f"{BIN}/qsub -sync y -cwd -t 1-{{tasks}} -j y -o /dev/null job.sh"


def seconds_for(command: str, tasks: int) -> float:
    for name in "runs", "log":
        Path(name).unlink(missing_ok=True)
    took = seconds(run, "sh", "-c", command.format(tasks=tasks))
    if (ran := Path("runs").stat().st_size) != tasks:
        sys.exit(f"{ran} tasks ran, not {tasks}")
    return took


def compare(engine: str, tasks: int) -> None:
    write_script("job", "echo >> runs")
    Path("job.sub").write_text(DESCRIPTION.format(tasks=tasks))
    # The route has then met its engine.
    seconds_for(ROUTED, 1)
    pairs = [(seconds_for(DIRECT[engine], tasks), seconds_for(ROUTED, tasks)) for _ in range(ROUNDS)]
    direct, routed = map(statistics.median, zip(*pairs, strict=True))
    rounds = ", ".join(f"{through / alone:.2f}" for alone, through in pairs)
    print(f"{engine}, {tasks} tasks, median of {ROUNDS}: {direct:.1f} s directly, {routed:.1f} s routed")
    print(f"  ratio {routed / direct:.2f} (goal: at most {GOAL}); in each round: {rounds}")


def main(engine: str, tasks: str = "500") -> None:
    with fresh_home(), daemons("--on", engine):
        compare(engine, int(tasks))


if __name__ == "__main__":
    main(*sys.argv[1:])
