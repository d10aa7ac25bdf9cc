"""A job's ads with what the site's terms add at each start, as `gridherd grid translate` shows them."""

from posixpath import basename

from gridherd.classad import quote
from gridherd.dialects.htcondor.quoting import (
    join_arguments,
    join_environment,
    split_arguments,
    split_environment,
)
from gridherd.model.condor.ads import ProcAds, string_in
from gridherd.model.condor.columns import Columns
from gridherd.model.spec import JobSpec


def as_started(spec: JobSpec) -> ProcAds:
    """For ads in the new form of arguments and variables, as RSL gives. Raises ValueError."""
    assert spec.ads
    columns, terms = Columns(spec.ads), spec.terms
    is_sent = not terms.shared_filesystem and "false" not in columns.texts("TransferExecutable")

    def environment(text: str | None) -> str:
        return quote(join_environment(terms.variables(split_environment(string_in(text), new=True))))

    def arguments(command: str | None, text: str | None) -> str:
        program = f"./{basename(string_in(command))}" if is_sent else string_in(command)
        return quote(
            join_arguments([*terms.wrapper[1:], program, *split_arguments(string_in(text), new=True)])
        )

    def inputs(text: str | None, command: str | None) -> str:
        return quote(",".join(filter(None, map(string_in, (text, command)))))

    columns.derive("Environment", ["Environment"], environment)
    if terms.wrapper:
        columns.derive("Arguments", ["Cmd", "Arguments"], arguments)
        if is_sent:
            columns.derive("TransferInput", ["TransferInput", "Cmd"], inputs)
        columns.derive("Cmd", [], lambda: quote(terms.wrapper[0]))
        columns.derive("TransferExecutable", [], lambda: "false")
    return columns.ads()
