"""The plain and the asyncio interface. Both are the coroutines of _client.py."""

import secrets
from typing import Self, Unpack

from ._client import Client, RunOptions, SandboxOptions, TenantOption
from ._errors import InvalidRun
from ._threads import Facade, awaitable, block_on, blocking, wait_for
from ._types import RunResult


class _NamedSession:
    def __init__(self, client: Client, name: str | None, options: TenantOption) -> None:
        self.name = secrets.token_hex(10) if name is None else name
        self._client = client
        self._options = options

    async def run(self, code: str, **options: Unpack[RunOptions]) -> RunResult:
        """Runs a program that shares its top-level variables with the session's other runs."""
        if "session" in options or "tenant" in options:
            raise InvalidRun("a session's run has the name and the tenant of the session")
        options["session"] = self.name
        return await self._client.run(code, **options, **self._options)  # type: ignore[misc]

    async def end(self) -> bool:
        """Whether there was such a session."""
        return await self._client.end_session(self.name, **self._options)


class _SessionFacade(Facade[_NamedSession]):
    @property
    def name(self) -> str:
        return self._target.name


class Session(_SessionFacade):
    """Runs that share their top-level variables. Leaving a `with` block ends the session."""

    run = blocking(_NamedSession.run)
    end = blocking(_NamedSession.end)

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *_: object) -> None:
        self.end()


class AsyncSession(_SessionFacade):
    """`Session`, for asyncio."""

    run = awaitable(_NamedSession.run)
    end = awaitable(_NamedSession.end)

    async def __aenter__(self) -> Self:
        return self

    async def __aexit__(self, *_: object) -> None:
        await self.end()


class Runs(Facade[Client]):
    list = blocking(Client.list_runs)
    get = blocking(Client.get_run)
    cancel = blocking(Client.cancel_run)


class AsyncRuns(Facade[Client]):
    list = awaitable(Client.list_runs)
    get = awaitable(Client.get_run)
    cancel = awaitable(Client.cancel_run)


class Grants(Facade[Client]):
    list = blocking(Client.list_grants)
    revoke = blocking(Client.revoke_grants)


class AsyncGrants(Facade[Client]):
    list = awaitable(Client.list_grants)
    revoke = awaitable(Client.revoke_grants)


class Sessions(Facade[Client]):
    list = blocking(Client.list_sessions)
    end = blocking(Client.end_session)


class AsyncSessions(Facade[Client]):
    list = awaitable(Client.list_sessions)
    end = awaitable(Client.end_session)


class Sandbox(Facade[Client]):
    """Runs programs, any number at once, each in a fresh worker. Threads may share it."""

    def __init__(self, **options: Unpack[SandboxOptions]) -> None:
        client = Client(options)
        super().__init__(client)
        self.runs = Runs(client)
        self.grants = Grants(client)
        self.sessions = Sessions(client)
        block_on(client.open())

    describe = blocking(Client.describe)
    run = blocking(Client.run)
    resume = blocking(Client.resume)
    close = blocking(Client.close)

    def session(self, name: str | None = None, **options: Unpack[TenantOption]) -> Session:
        """A handle on the session of that name, or on a new one."""
        return Session(_NamedSession(self._target, name, options))

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *_: object) -> None:
        self.close()


class AsyncSandbox(Facade[Client]):
    """`Sandbox`, for asyncio. It starts at its first use, and belongs to no one event loop."""

    def __init__(self, **options: Unpack[SandboxOptions]) -> None:
        client = Client(options)
        super().__init__(client)
        self.runs = AsyncRuns(client)
        self.grants = AsyncGrants(client)
        self.sessions = AsyncSessions(client)

    describe = awaitable(Client.describe)
    run = awaitable(Client.run)
    resume = awaitable(Client.resume)
    close = awaitable(Client.close)

    def session(self, name: str | None = None, **options: Unpack[TenantOption]) -> AsyncSession:
        """A handle on the session of that name, or on a new one."""
        return AsyncSession(_NamedSession(self._target, name, options))

    async def __aenter__(self) -> Self:
        await wait_for(self._target.open())
        return self

    async def __aexit__(self, *_: object) -> None:
        await self.close()
