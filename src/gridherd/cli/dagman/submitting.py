"""`condor_submit_dag`."""

import os
import subprocess
import sys

from gridherd.cli.dagman import files
from gridherd.dialects.gridengine.arguments import HelpWanted
from gridherd.dialects.gridengine.errors import CommandError
from gridherd.dialects.htcondor.dag import reports
from gridherd.dialects.htcondor.dag.options import SUBMIT_DAG, parse_options
from gridherd.wire.home import URL_VARIABLE

# Not by PATH, where another HTCondor's may come first.
_CONDOR_SUBMIT = (sys.executable, "-Pc", "from gridherd.cli.thin import main; main('condor_submit')")


def main() -> None:
    sys.stdout = open(1, "w", buffering=1, errors="surrogateescape", closefd=False)  # noqa: SIM115
    try:
        sys.exit(_submit(sys.argv[1:]))
    except HelpWanted as usage:
        print(usage)
    except CommandError as error:
        sys.exit(str(error))
    except OSError as error:
        sys.exit(f"ERROR: {error}")
    except KeyboardInterrupt:
        sys.exit(130)


def _submit(arguments: list[str]) -> int:
    options = parse_options(SUBMIT_DAG, arguments)
    if os.environ.get(URL_VARIABLE):
        raise CommandError(
            f"ERROR: condor_submit_dag writes files for a job on this machine, and {URL_VARIABLE} is set; "
            "unset it, or work on the master's host"
        )
    rescue, description = files.prepare(options), f"{options.path}.condor.sub"
    print(f"\nRunning rescue DAG {rescue}" if rescue else "")
    print(reports.files_of(options.path))
    if "no_submit" in options:
        print("-no_submit given, not submitting DAG to HTCondor. You can do this with:")
        print(f'"condor_submit {description}"')
    elif subprocess.call([*_CONDOR_SUBMIT, "-file", description]):
        raise CommandError("ERROR: condor_submit failed; aborting.")
    print(reports.RULE)
    return 0
