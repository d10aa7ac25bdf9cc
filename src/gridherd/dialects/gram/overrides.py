"""The raw submit commands that the site lets a request set."""

from collections.abc import Iterable, Mapping

from gridherd.dialects.gram.attributes import Attributes
from gridherd.dialects.gram.context import Context
from gridherd.dialects.htcondor.submit import Description, SubmitError, Surroundings, expand


def overridden(given: Attributes, allowed: Iterable[str], context: Context, directory: str) -> dict[str, str]:
    """The attributes that they set. Raises GramError."""
    spellings = {_key(name): name for name in allowed}
    wanted = [("condorsubmit", *pair) for pair in given.pairs("condorsubmit")]
    wanted += [(name, name, ",".join(given.words(name))) for name in given.commands if name in given]
    commands = {}
    for attribute, name, value in wanted:
        if _key(name) not in spellings:
            raise given.error(attribute, f"{name!r} is not among the site's allowed_overrides")
        if "\n" in value or "\r" in value:
            raise given.error(attribute, f"the value of {name} has more than one line")
        commands[spellings[_key(name)]] = value.replace("$", "$(DOLLAR)")
    if not commands:
        return {}
    # Files are not looked at here, so each question gets an empty answer.
    surroundings = Surroundings(lambda asked: ["0:"] * len(asked), directory, {}, context.user, 0, 0)
    try:
        found, usual = _attributes(commands, surroundings), _attributes({}, surroundings)
    except SubmitError as error:
        raise given.error(wanted[0][0], " ".join(error.message.split())) from None
    return {name: text for name, text in found.items() if usual.get(name) != text}


def _key(name: str) -> str:
    return name.lower().replace("+", "my.", 1)


def _attributes(commands: Mapping[str, str], surroundings: Surroundings) -> dict[str, str]:
    # As variables, the values never pass through the reader of lines.
    ads, warnings = expand(Description(text="queue", variables={"executable": "-", **commands}), surroundings)
    if without_effect := [warning for warning in warnings if "obsolete" not in warning]:
        raise SubmitError(without_effect[0])
    return ads.common
