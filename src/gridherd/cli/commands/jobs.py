"""`gridherd jobs` and `show`."""

import shlex
from datetime import datetime

import click

from gridherd.cli.commands import suggestions
from gridherd.cli.common import JobId, JobIdType, connect, json_option, print_json, print_table
from gridherd.client import Json
from gridherd.dialects.gridengine.text import one_line
from gridherd.model.quantities import say_duration, say_size

FINISHED_BY_DEFAULT = 100


@click.command()
@click.option(
    "--all", "everything", is_flag=True, help=f"All finished jobs, not the last {FINISHED_BY_DEFAULT}."
)
@json_option
def jobs(everything: bool, as_json: bool) -> None:
    """List jobs, finished ones too."""
    found = sorted(connect().jobs(10**17 if everything else FINISHED_BY_DEFAULT), key=lambda job: job["id"])
    if as_json:
        print_json(found)
    elif not found:
        click.echo("No jobs yet. Try: echo 'echo hi' | qsub -cwd")
    else:
        rows = [
            (
                job["id"],
                job["name"],
                job["state"],
                _tasks_succeeded(job),
                _local(job["submitted_at"]),
                job["outcome"] or "",
            )
            for job in found
        ]
        print_table([("ID", "NAME", "STATE", "SUCCEEDED", "SUBMITTED", "OUTCOME"), *rows])


@click.command()
@click.argument("id", type=JobIdType(), shell_complete=suggestions.jobs)
@json_option
def show(id: JobId, as_json: bool) -> None:
    """Tell a job's story: why it waits, where it ran, and how it ended. ID is 7, or 7.3 for one task."""
    job = connect().job(*id)
    if as_json:
        print_json(job)
        return
    print_table([(label, value) for label, value in job_facts(job, id.task) if value], header=False)
    click.echo()
    print_table([(_local(line["at"]), line["text"]) for line in job["story"]], header=False)
    if job["attempts_left_out"]:
        click.echo(f"For any one task: gridherd show {id.job}.TASK")
    if job["trace"]:
        _print_trace(job["trace"])


def _print_trace(trace: Json) -> None:
    states = [f"{_local(line['at'])}  {line['text']}" for line in trace["states"]]
    for heading, text in {
        "Grid identity": trace["subject"] and f"{trace['subject']}, from {trace['issuer']}",
        "Request": trace["request"],
        "Site policy": "\n".join(trace["rulings"]) or "No setting changed the job.",
        "Sent to the engine": trace["sent"],
        "GRAM states": "\n".join(states),
        "Failure": trace["failure"],
        "Event log": trace["event_log"],
    }.items():
        if text:
            click.echo(click.style(f"\n{heading}", bold=True))
            click.echo("\n".join(f"  {one_line(line.expandtabs())}" for line in text.splitlines()))


def job_facts(job: Json, task: int | None) -> list[tuple[str, object]]:
    counts = ", ".join(f"{count} {state}" for state, count in job["tasks"].items() if count)
    facts: list[tuple[str, object]] = [
        ("Job", f"{job['id']} ({job['name']})"),
        ("State", job["state"]),
        ("Outcome", job["state"] != "error" and job["outcome"]),
        *(("Waits because", reason) for reason in job["waits_because"]),
        ("Tasks", job["array"] and counts),
        ("Command", shlex.join(job["command"])),
        ("Directory", job["directory"]),
        ("Requests", ",".join(map("=".join, job["resources"].items()))),
    ]
    if job["attempts"] and (task or not job["array"]):
        last = job["attempts"][-1]
        facts += [("Output", last["stdout"]), ("Errors", last["stderr"] != last["stdout"] and last["stderr"])]
        facts += [("Restarts", last["restarts"]), ("Checkpoints", last["task_checkpoints"])]
        if last["wall_s"]:
            used = say_duration(last["wall_s"]), say_duration(last["cpu_s"]), say_size(last["peak_memory"])
            facts.append(("Used", "{} in all, {} of processor time, {} of memory".format(*used)))
    return facts


def _tasks_succeeded(job: Json) -> str:
    tasks = job["tasks"]
    return f"{tasks['succeeded']}/{tasks['total']}" if job["array"] else ""


def _local(time: str) -> str:
    return datetime.fromisoformat(time).astimezone().strftime("%Y-%m-%d %H:%M:%S")
