"""What `gridherd doctor` reports."""

from enum import StrEnum

from gridherd.model.api.views import View


class Verdict(StrEnum):
    OK = "ok"
    WARNING = "warning"
    FAILED = "failed"


class Finding(View, frozen=True):
    # Such as `scratch` or `route pool`.
    check: str
    status: Verdict
    detail: str
    # What to do, unless it is in order.
    advice: str | None


class Diagnosis(View, frozen=True):
    findings: list[Finding]
