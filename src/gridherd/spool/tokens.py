"""The table of tokens."""

from collections.abc import Iterable

from gridherd.model.codec import decode, encode
from gridherd.model.tokens import Token
from gridherd.spool.database import next_position
from gridherd.spool.store import Spool


def stored_tokens(spool: Spool) -> list[Token]:
    return [
        decode(record, Token) for (record,) in spool.fetch("SELECT record FROM tokens ORDER BY position", ())
    ]


def store_tokens(spool: Spool, added: Iterable[Token], removed: Iterable[Token]) -> None:
    spool.commit(
        [
            (
                f"INSERT INTO tokens VALUES ({next_position('tokens')}, ?, ?)",
                [(token.id, encode(token)) for token in added],
            ),
            ("DELETE FROM tokens WHERE id = ?", [(token.id,) for token in removed]),
        ]
    )
