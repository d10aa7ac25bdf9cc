"""New hosts enter a busy cluster in groups, as for each group the scheduler looks at every host again."""

import asyncio

# So that most of the master's time stays for other work.
PAUSE_A_HOST = 1e-3
# A host that waits gets no answer to its pings.
LONGEST_PAUSE = 3.0


class Newcomers:
    def __init__(self) -> None:
        self._group: asyncio.Event | None = None

    async def wait_for_group(self, hosts: int) -> None:
        """All of a group go on at once, before the next pass. `hosts` is how many there are."""
        if self._group is None:
            self._group = asyncio.Event()
            pause = min(hosts * PAUSE_A_HOST, LONGEST_PAUSE)
            asyncio.get_running_loop().call_later(pause, self._let_in, self._group)
        await self._group.wait()

    def _let_in(self, group: asyncio.Event) -> None:
        self._group = None
        group.set()
