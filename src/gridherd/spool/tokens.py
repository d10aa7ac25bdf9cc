"""The table of tokens."""

from collections.abc import Iterable

from gridherd.model.codec import decode, encode
from gridherd.model.tokens import Token
from gridherd.spool.store import Spool


def stored_tokens(spool: Spool) -> list[Token]:
    return [
        decode(record, Token) for (record,) in spool.fetch("SELECT record FROM tokens ORDER BY rowid", ())
    ]


def store_tokens(spool: Spool, added: Iterable[Token], removed: Iterable[Token]) -> None:
    spool.commit(
        [
            ("INSERT INTO tokens VALUES (?, ?)", [(token.id, encode(token)) for token in added]),
            ("DELETE FROM tokens WHERE id = ?", [(token.id,) for token in removed]),
        ]
    )
