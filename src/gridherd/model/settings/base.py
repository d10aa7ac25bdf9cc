"""What all settings have."""

from gridherd.model.codec import Record

GLOBAL = "global"
UNLIMITED = "INFINITY"


class Setting(Record, frozen=True, tag_field="kind"):
    name: str
    # Another system's attributes that have no effect here, kept so that they print as they were read.
    inert: dict[str, str] = {}
