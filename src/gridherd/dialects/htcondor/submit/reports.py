"""What `condor_submit` prints."""

from collections.abc import Iterator, Mapping
from functools import lru_cache

from gridherd.classad import parse
from gridherd.dialects.htcondor.submit.errors import BadLine, SubmitError
from gridherd.model.condor.ads import ProcAds


def failure(error: SubmitError) -> str:
    if not isinstance(error, BadLine):
        return f"\nERROR: {error.message}" + (f"\n\t{error.place}" if error.place else "")
    return f"\nERROR: {error}" + (
        f"\n\nERROR: Failed to parse command file (line {error.place.line})." if error.place else ""
    )


def dry_run(ads: ProcAds, cluster: int, *, dots: bool) -> Iterator[str]:
    """The first proc's ad, and then how each of the others differs from it."""
    first = ads.own(0)
    for proc in range(ads.count):
        own = ads.own(proc)
        differences = {name: text for name in ads.varying if (text := own.get(name)) != first.get(name)}
        status = {"ProcId": str(proc), "JobStatus": ads.text("JobStatus", proc) or "1"}
        if proc:
            texts = status | {name: text or "undefined" for name, text in differences.items()}
        else:
            shared = {name: text for name, text in (ads.common | own).items() if name not in status}
            texts = {"ClusterId": str(cluster)} | shared | status
        yield "\n" + _lines(texts, "=") + ("." if dots else "")


def verbose(ads: ProcAds, cluster: int) -> Iterator[str]:
    for proc in range(ads.count):
        texts = ads.common | ads.own(proc) | {"ClusterId": str(cluster), "ProcId": str(proc)}
        in_order = dict(sorted(texts.items(), key=lambda item: item[0].lower()))
        yield f"\n** Proc {cluster}.{proc}:\n{_lines(in_order, ' = ')}"


def _lines(texts: Mapping[str, str], equals: str) -> str:
    return "".join(f"{name}{equals}{_in_old_syntax(text)}\n" for name, text in texts.items())


@lru_cache(1024)
def _in_old_syntax(text: str) -> str:
    return parse(text).old_text
