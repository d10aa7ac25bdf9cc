"""The command line of a grid job under the site's terms. It is the same on every kind of worker."""

import shlex
from posixpath import basename, normpath

from gridherd.model.spec import JobSpec
from gridherd.model.terms import LACKS_SOFTWARE

# Stands for a program that the engine may have copied into the sandbox. No real word holds a NUL.
SENT_PROGRAM = "\0program"


def needs_prelude(spec: JobSpec) -> bool:
    terms = spec.terms
    return bool(terms.wrapper or terms.worker_software or spec.travelling_scratch or spec.travelling_files)


def under_terms(
    spec: JobSpec, argv: list[str], variables: dict[str, str], directory: str = "", sent: str = ""
) -> list[str]:
    """`directory` is where the job asked to start, and `sent` the gateway's path of `SENT_PROGRAM`."""
    argv, scratch = [*spec.terms.wrapper, *argv], spec.travelling_scratch
    copies = {path: f'"$gh_top"/{shlex.quote(basename(path))}' for path in spec.travelling_files}
    steps = ['gh_top="$PWD"'] if copies else []

    def word(text: str) -> str:
        """For a shell, with the worker's copies in place of the gateway's files."""
        parts = text.split(scratch) if scratch else [text]
        return copies.get(text) or '"$gh_copy"'.join(map(shlex.quote, parts))

    if software := spec.terms.worker_software:
        steps.append(f"[ -d {shlex.quote(software)} ] || {{ kill -{LACKS_SOFTWARE} $$; exit 1; }}")
        # The job inherits this, so that it cannot die of the check's signal by chance.
        steps.append(f"trap '' {LACKS_SOFTWARE}")
    if sent:
        copies[SENT_PROGRAM], copy = '"$gh_program"', f'"$PWD"/{shlex.quote(basename(sent))}'
        steps.append(f"gh_program={shlex.quote(sent)}")
        # The PATH is the job's own.
        chmod = 'command -p chmod +x "$gh_program"'
        steps.append(f'[ . -ef "$_CONDOR_SCRATCH_DIR" ] && gh_program={copy} && {chmod}')
    if scratch:
        directory = normpath(directory)
        start = directory if directory.startswith(f"{scratch}/") else scratch
        moved = {n: v for n, v in variables.items() if scratch in v and n.isascii() and n.isidentifier()}
        steps.append('gh_copy="$PWD"' + f"/{shlex.quote(basename(scratch))}" * spec.scratch_returns)
        steps += (f"export {n}={word(v)}" for n, v in (moved | {"SCRATCH_DIRECTORY": scratch}).items())
        steps.append(f"cd {word(start)} || exit")
    if not steps:
        return argv
    # The kernel limits the length of one argument, so only the words that need it go into the script.
    inline = max((place for place, text in enumerate(argv, 1) if word(text) != shlex.quote(text)), default=0)
    steps.append(" ".join(["exec", *map(word, argv[:inline]), '"$@"']))
    return ["/bin/sh", "-c", "; ".join(steps), "gridherd", *argv[inline:]]
