"""The commands of `gridherd`, by task, with their examples.

Help and completion list them from here, so that only the command that runs is imported.
"""

from typing import NamedTuple


class Entry(NamedTuple):
    name: str
    # The module in `gridherd.cli.commands`, and the command's name there.
    source: str
    summary: str
    # Each command line, and what it is for.
    examples: dict[str, str]


FIRST_STEPS = {
    "echo 'echo hi' | qsub -cwd": "Submit a job; this starts your own cluster",
    "gridherd jobs": "See how it went",
    "gridherd logs 1": "Print its output",
    "gridherd logs --help": "Each command has examples of its own",
}

TASKS: dict[str, list[Entry]] = {
    "Follow jobs": [
        Entry(
            "jobs",
            "jobs.jobs",
            "List waiting and running jobs and the latest finished ones",
            {"gridherd jobs": "", "gridherd jobs --all --json": "The whole history, for a script"},
        ),
        Entry(
            "show",
            "jobs.show",
            "Tell a job's story",
            {"gridherd show 7": "", "gridherd show 7.3": "One task of an array"},
        ),
        Entry(
            "why",
            "why.why",
            "Say why a job waits and when it should start",
            {"gridherd why 7": "", "gridherd why 7 --json": "Each reason with its amounts"},
        ),
        Entry(
            "logs",
            "logs.logs",
            "Print a job's output",
            {"gridherd logs -f 7": "As it grows", "gridherd logs 7.3": "One task of an array"},
        ),
        Entry(
            "wait",
            "wait.wait",
            "Wait until jobs have ended",
            {"gridherd wait 7": "", "gridherd wait 7 8 && ./merge.sh": "Go on only if both succeed"},
        ),
        Entry(
            "checkpoint",
            "moves.checkpoint",
            "Make a checkpoint of a running job now",
            {"gridherd checkpoint 7": "Each running task", "gridherd checkpoint 7.3": "One task"},
        ),
    ],
    "See the cluster": [
        Entry(
            "dashboard",
            "dashboard.dashboard",
            "Open a live web page of the plan and the jobs",
            {
                "gridherd dashboard": "",
                "gridherd dashboard --no-open --port 8090": "To forward with `ssh -L`",
            },
        ),
        Entry(
            "top",
            "top.main.top",
            "Watch jobs and hosts live in the terminal",
            {
                "gridherd top": "",
                "gridherd top -u $USER --all": "Your own jobs, finished ones too",
                "gridherd top --hosts | cat": "Print one screen of the hosts",
            },
        ),
        Entry(
            "status",
            "status.status",
            "Show which daemons and hosts are up",
            {"gridherd status": "", "gridherd status --json": "For a script"},
        ),
        Entry(
            "usage",
            "usage.usage",
            "Sum up what finished jobs have used",
            {
                "gridherd usage --since 7d --by user": "The last week",
                "gridherd usage --since 2026-03-01 --format csv": "For a spreadsheet",
            },
        ),
        Entry(
            "doctor",
            "doctor.doctor",
            "Check the cluster and say what to mend",
            {"gridherd doctor": "", "gridherd doctor --json": "For a monitor"},
        ),
    ],
    "Run a cluster": [
        Entry(
            "up",
            "cluster.up",
            "Start the daemons that are missing",
            {
                "gridherd up": "",
                "gridherd up --on slurm": "Hand jobs to this site's Slurm",
                "gridherd up --listen 0.0.0.0:8443": "Take calls from other machines",
            },
        ),
        Entry(
            "down",
            "cluster.down",
            "Stop the daemons; jobs carry on",
            {"gridherd down && gridherd up": "Restart, as after an upgrade"},
        ),
        Entry(
            "config",
            "config.config",
            "Show and change the settings as TOML",
            {
                "gridherd config show > site.toml": "",
                "gridherd config apply -n site.toml": "Only show what would change",
                "gridherd config apply site.toml": "",
            },
        ),
        Entry(
            "import",
            "importing.import_",
            "Take over a Grid Engine cell's settings",
            {
                "gridherd import gridengine --dump-only cell": "On a host of the old cell",
                "gridherd import gridengine -n cell": "Only show what would change",
                "gridherd import gridengine cell": "",
            },
        ),
        Entry(
            "token",
            "tokens.token",
            "Make and revoke tokens for clients on other machines",
            {
                "gridherd token create --label laptop": "",
                "gridherd token create --scope read --expires 30d": "One that only looks",
                "gridherd token list": "",
                "gridherd token revoke 3f9a1c07b2e4": "",
            },
        ),
        Entry(
            "backup",
            "backups.backup",
            "Save the cluster's state in a file",
            {"gridherd backup --force nightly.db": "Replace last night's"},
        ),
        Entry(
            "restore",
            "backups.restore",
            "Bring back a saved state",
            {"gridherd restore --force nightly.db && gridherd up": "After `gridherd down`"},
        ),
    ],
    "Add and remove machines": [
        Entry(
            "init",
            "system.init",
            "Make a cluster for all users with its master here",
            {
                "gridherd init": "As root",
                "gridherd init --spool postgresql://db/gridherd": "To allow standby masters",
            },
        ),
        Entry(
            "invite",
            "system.invite",
            "Print the line that adds a machine",
            {"gridherd invite": "", "gridherd invite --expires 5m": "A ticket that soon expires"},
        ),
        Entry(
            "join",
            "system.join",
            "Make this machine a host of a cluster",
            {
                "gridherd join 10.0.0.1:7444 gh1...": "As `gridherd invite` printed it",
                "gridherd join 10.0.0.1:7444 - < ticket": "Keep the ticket out of `ps`",
            },
        ),
        Entry(
            "drain",
            "moves.drain",
            "Close a host and move its jobs away",
            {"gridherd drain node3": "Before maintenance"},
        ),
        Entry(
            "host",
            "hosts.host",
            "List and remove machines",
            {"gridherd host list": "", "gridherd host remove node3": "After `gridherd drain node3`"},
        ),
    ],
    "Work with other systems": [
        Entry(
            "route",
            "route.route",
            "Show what is sent to Slurm or HTCondor for a job",
            {"gridherd route explain 7": ""},
        ),
        Entry(
            "grid",
            "grid.grid",
            "Submit and follow jobs in GRAM's RSL",
            {
                "gridherd grid run '&(executable=/bin/date)'": "Print its output",
                "gridherd grid translate job.rsl": "See what the site makes of it",
                "gridherd grid submit job.rsl": "",
                "gridherd grid commit 7": "If it has two_phase",
                "gridherd grid status 7": "",
                "gridherd grid cancel 7": "",
            },
        ),
    ],
    "Try things out": [
        Entry(
            "sandbox",
            "sandbox.sandbox",
            "Run a command against a throw-away cluster",
            {
                "gridherd sandbox --hosts 3 -- ./pipeline.sh": "",
                "gridherd sandbox --simulate --hosts 500 -- bash": "Hosts that only pretend",
            },
        ),
        Entry(
            "simulate",
            "simulate.simulate",
            "Compare policies on a workload or put a cluster through faults",
            {
                "gridherd simulate accounting --policy responsive": "",
                "gridherd simulate accounting --report policies.html": "All, with plots",
                "gridherd simulate --faults --runs 100": "",
            },
        ),
        Entry(
            "eval",
            "evaluate.evaluate",
            "Evaluate ClassAd expressions",
            {"gridherd eval 'quantize(3000, 1024)'": "", "gridherd eval '[A = 2; B = A * 3].B'": "In an ad"},
        ),
    ],
    "Set up your shell": [
        Entry(
            "completion",
            "completion.completion",
            "Print the script for completion with Tab",
            {
                "source <(gridherd completion bash)": "~/.bashrc",
                "source <(gridherd completion zsh)": "~/.zshrc, after compinit",
                "gridherd completion fish | source": "~/.config/fish/config.fish",
            },
        ),
    ],
}

ENTRIES = {entry.name: entry for entries in TASKS.values() for entry in entries}
