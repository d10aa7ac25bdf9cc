"""The command line of a grid job under the site's terms. It is the same on every kind of worker."""

import shlex
from collections.abc import Sequence
from posixpath import basename, normpath

from gridherd.model.spec import JobSpec
from gridherd.model.terms import LACKS_SOFTWARE

# Stands for a program that the engine may have copied into the sandbox. No real word holds a NUL.
SENT_PROGRAM = "\0program"


def needs_prelude(spec: JobSpec) -> bool:
    return bool(spec.terms.wrapper or spec.terms.worker_software or spec.travelling_scratch)


def under_terms(
    spec: JobSpec, argv: list[str], variables: dict[str, str], directory: str = "", sent: str = ""
) -> list[str]:
    """`directory` is where the job asked to start, and `sent` the gateway's path of `SENT_PROGRAM`."""
    argv, scratch = [*spec.terms.wrapper, *argv], spec.travelling_scratch
    steps = []
    if software := spec.terms.worker_software:
        steps.append(f"[ -d {shlex.quote(software)} ] || {{ kill -{LACKS_SOFTWARE} $$; exit 1; }}")
    if sent:
        copy = f'"$PWD"/{shlex.quote(basename(sent))}'
        steps.append(f"gh_program={shlex.quote(sent)}")
        steps.append(f'[ . -ef "$_CONDOR_SCRATCH_DIR" ] && gh_program={copy} && chmod +x "$gh_program"')
    if scratch:
        directory = normpath(directory)
        start = directory if directory.startswith(f"{scratch}/") else scratch
        moved = {n: v for n, v in variables.items() if scratch in v and n.isascii() and n.isidentifier()}
        steps.append('gh_copy="$PWD"' + f"/{shlex.quote(basename(scratch))}" * spec.scratch_returns)
        steps += (
            f"export {n}={_word(v, scratch)}" for n, v in (moved | {"SCRATCH_DIRECTORY": scratch}).items()
        )
        steps.append(f"cd {_word(start, scratch)} || exit")
    if not steps:
        return argv
    # The kernel limits the length of one argument, so only the words that need it go into the script.
    inline = _last_with_hole(argv, scratch) + 1
    steps.append(" ".join(["exec", *(_word(word, scratch) for word in argv[:inline]), '"$@"']))
    return ["/bin/sh", "-c", "; ".join(steps), "gridherd", *argv[inline:]]


def _last_with_hole(argv: Sequence[str], scratch: str | None) -> int:
    found = (i for i, word in enumerate(argv) if word == SENT_PROGRAM or (scratch and scratch in word))
    return max(found, default=-1)


def _word(text: str, scratch: str | None) -> str:
    """For a shell, with the worker's copy in place of the scratch directory."""
    if text == SENT_PROGRAM:
        return '"$gh_program"'
    return '"$gh_copy"'.join(map(shlex.quote, text.split(scratch) if scratch else [text]))
