"""Rewrites a pattern from PCRE's syntax into that of the `regex` package, and makes it safe to give there.

Two costs of `regex` escape its time-out. It writes repeats out in memory, so their size is measured
here. And it prepares to search for a literal in time that grows with the cube of its length, so long ones are
broken up. Comments are dropped and stray brackets escaped, so that it sees nothing that was not seen here.
"""

import re
from collections.abc import Iterator

from gridherd.classad.limits import MAX_PATTERN_REPEATS, OverLimit

_LONGEST_LITERAL = 64
_ALWAYS_TRUE = rb"(?:\b|\B)"

_QUOTED = rb"(?s)\\Q(.*?)(?:\\E|\Z)|\\E|\\."
_PIECE = rb"""(?sx) (?P<comment> \(\?\# [^)]*+ \)? )
    | \(\? (?P<on>(?:[a-zA-Z]\w*+)?) (?:-(?P<off>[a-zA-Z]\w*+))? (?P<until>[:)])
    | (?P<group> \(\? (?: \([^()?]*+\) | P?<\w++> | <?[=!] | [>|] ) | \((?![?*][\w&=>+:-]*+\)) )
    | \([?*] [\w&=>+:-]*+ \)
    | \\k[<{'] (?P<name>\w++) [>}'] | \\g (?P<number> \{\d++\} | \d++ )
    | (?P<opening>\[\^?+) (?P<members> \]?+ (?: \[:\^?[a-z]+:\] | \\. | [^]] )*+ ) (?P<closing>\]?)
    | \{ (?P<least>\d++) (?:,\d*+)? \} | \{,\d++\}
    | \\x\{ (?P<code>[0-9a-fA-F]{1,2}) \} | \\x\w\w | \\\d{1,3} | \\[pP] (?:\{[\w^&]*+\}|\w) | \\. | . """
_MEMBER = rb"(?sx) \\x\{ (?P<code>[0-9a-fA-F]{1,2}) \} | \[:\^?[a-z]+:\] | \\[pP]\{[\w^&]*+\} | \\. | [\[{(]"

_SPELLINGS = {
    rb"\Z": rb"(?=\n?\Z)",
    rb"\z": rb"\Z",
    rb"\h": rb"[ \t\xa0]",
    rb"\H": rb"[^ \t\xa0]",
    rb"\v": rb"[\n-\r\x85]",
    rb"\V": rb"[^\n-\r\x85]",
    rb"\N": rb"[^\n]",
    rb"\e": rb"\x1b",
    b"{": rb"\{",
    b"#": rb"\#",
}
_SPELLINGS_IN_A_CLASS = {
    rb"\h": rb" \t\xa0",
    rb"\v": rb"\n-\r\x85",
    rb"\e": rb"\x1b",
    # By these names, `regex` would mind the case even under option `i`.
    b"[:upper:]": b"A-Z",
    b"[:lower:]": b"a-z",
    b"[": rb"\[",
    b"{": rb"\{",
    b"(": rb"\(",
}


def translate(source: bytes, *, extended: bool) -> tuple[bytes, int]:
    """The pattern, and its size with repeats written out. `extended` is option `x`."""
    pieces, run = [], 0
    # For each open group, its size so far; and the size of what a count would repeat.
    sizes, last = [0], 0
    for match in _pieces(re.sub(_QUOTED, _unquoted, source), extended):
        piece = _respelled(match)
        if _opens_group(match):
            sizes.append(1)
        elif piece == b")" and len(sizes) > 1:
            last = sizes.pop()
            sizes[-1] += last
        elif match["least"] or piece == b"+":
            last *= max(int((match["least"] or b"").lstrip(b"0")[:10] or 0), 1)
            sizes[-1] += last
        else:
            # An option that is set between a group and its count does not part them.
            last = last if match["until"] else len(piece)
            sizes[-1] += len(piece)
        if sizes[-1] > MAX_PATTERN_REPEATS:
            raise OverLimit
        if piece[0] not in b"()|*+?{" and (run := run + 1) % _LONGEST_LITERAL == 0:
            pieces.append(_ALWAYS_TRUE)
        pieces.append(piece)
    return b"".join(pieces), sum(sizes)


def _unquoted(match: re.Match[bytes]) -> bytes:
    if match[1] is not None:
        return re.escape(match[1])
    return b"" if match[0] == rb"\E" else match[0]


def _opens_group(match: re.Match[bytes]) -> bool:
    return bool(match["group"]) or match["until"] == b":"


def _pieces(source: bytes, extended: bool) -> Iterator[re.Match[bytes]]:
    """All but the comments, and the white space that option `x` ignores."""
    piece, at, outside = re.compile(_PIECE), 0, []
    while match := piece.match(source, at):
        at = match.end()
        if _opens_group(match):
            outside.append(extended)
        if match["until"]:
            extended = (extended or b"x" in match["on"]) and b"x" not in (match["off"] or b"")
        elif match[0] == b")" and outside:
            extended = outside.pop()
        if extended and match[0] == b"#":
            at = source.find(b"\n", at) + 1 or len(source)
        elif not (match["comment"] or (extended and match[0].isspace())):
            yield match


def _respelled(match: re.Match[bytes]) -> bytes:
    if match["until"]:
        on, off = match["on"].replace(b"x", b""), (match["off"] or b"").replace(b"x", b"")
        # The other letters that `regex` knows would change its syntax, or its way of matching.
        if (on + off).strip(b"ims") and match[0] != b"(?R)":
            raise ValueError("unknown option")
        return b"(?%b%b%b" % (on, b"-" + off if off else b"", match["until"])
    if group := match["name"] or match["number"]:
        return rb"\g<%b>" % group.strip(b"{}")
    if match[0] == rb"\g":
        raise ValueError("a relative backreference, which `regex` would take for plain text")
    if match["opening"]:
        members = re.sub(_MEMBER, lambda member: _plain(member, _SPELLINGS_IN_A_CLASS), match["members"])
        return match["opening"] + members + match["closing"]
    return _plain(match, _SPELLINGS)


def _plain(match: re.Match[bytes], spellings: dict[bytes, bytes]) -> bytes:
    return rb"\x%b" % match["code"].zfill(2) if match["code"] else spellings.get(match[0], match[0])
