"""Where code runs.

All of the package's logic is coroutines on one background loop. The plain interface blocks on
them, and the asyncio interface awaits them, from any loop. The application's callbacks never block
that loop: a plain one gets a thread, and an async one goes back to the loop that began the request.
"""

import asyncio
import contextlib
import contextvars
import functools
import inspect
import os
import threading
from collections.abc import Awaitable, Callable, Coroutine, Iterator
from concurrent.futures import Future, ThreadPoolExecutor
from typing import Any, Concatenate, Generic, ParamSpec, TypeVar

P = ParamSpec("P")
T = TypeVar("T")
Target = TypeVar("Target")

MAX_THREADS = 1024

_home_loop = contextvars.ContextVar[asyncio.AbstractEventLoop | None]("home_loop", default=None)
_start_lock = threading.Lock()


class AbortSignal:
    """Says that some work is no longer wanted. Any thread may use it."""

    def __init__(self) -> None:
        self._event = threading.Event()
        self._listeners: set[Callable[[], object]] = set()

    @property
    def aborted(self) -> bool:
        return self._event.is_set()

    def abort(self) -> None:
        self._event.set()
        for listener in self._listeners.copy():
            listener()

    def wait(self, timeout: float | None = None) -> bool:
        """Blocks until the abort, or for `timeout` seconds. Returns `aborted`."""
        return self._event.wait(timeout)


@contextlib.contextmanager
def watch(signal: AbortSignal | None) -> Iterator[asyncio.Event]:
    """An event of the running loop that is set when the signal is aborted."""
    event = asyncio.Event()
    signal = signal or AbortSignal()
    listener = functools.partial(asyncio.get_running_loop().call_soon_threadsafe, event.set)
    signal._listeners.add(listener)
    if signal.aborted:
        event.set()
    try:
        yield event
    finally:
        signal._listeners.discard(listener)


@functools.cache
def _background(_pid: int) -> tuple[asyncio.AbstractEventLoop, ThreadPoolExecutor]:
    """Cached by process, since a fork keeps no threads."""
    loop = asyncio.new_event_loop()
    threading.Thread(target=loop.run_forever, name="hutch", daemon=True).start()
    return loop, ThreadPoolExecutor(MAX_THREADS, "hutch-callback")


def _submit(work: Coroutine[Any, Any, T], home: asyncio.AbstractEventLoop | None) -> Future[T]:
    with _start_lock:
        loop, _ = _background(os.getpid())
    context = contextvars.copy_context()
    context.run(_home_loop.set, home)
    return context.run(asyncio.run_coroutine_threadsafe, work, loop)


def block_on(work: Coroutine[Any, Any, T]) -> T:
    """Runs `work` in the background, and cancels it if the wait is interrupted."""
    if threading.current_thread().name == "hutch":
        work.close()
        raise RuntimeError("an async host function cannot block on hutch: use AsyncSandbox")
    future = _submit(work, None)
    try:
        return future.result()
    finally:
        future.cancel()


async def wait_for(work: Coroutine[Any, Any, T]) -> T:
    """Runs `work` in the background. Cancelling the wait cancels it."""
    return await asyncio.wrap_future(_submit(work, asyncio.get_running_loop()))


async def _resolve(awaitable: Awaitable[T]) -> T:
    return await awaitable


async def call_back(callback: Callable[..., Any], /, *args: Any, **kwargs: Any) -> Any:
    """Calls a function of the application, plain or async, with the request's context variables."""
    call = functools.partial(callback, *args, **kwargs)
    if inspect.iscoroutinefunction(callback):
        result = call()
    else:
        _, threads = _background(os.getpid())
        result = await asyncio.wrap_future(threads.submit(contextvars.copy_context().run, call))
    if not inspect.isawaitable(result):
        return result
    if home := _home_loop.get():
        result = asyncio.wrap_future(asyncio.run_coroutine_threadsafe(_resolve(result), home))
    return await result


class Facade(Generic[Target]):
    """A public class whose methods are those of `_target`, through `blocking` or `awaitable`."""

    def __init__(self, target: Target) -> None:
        self._target = target


def blocking(
    method: Callable[Concatenate[Target, P], Coroutine[Any, Any, T]],
) -> Callable[Concatenate[Facade[Target], P], T]:
    @functools.wraps(method)
    def wrapper(self: Facade[Target], /, *args: P.args, **kwargs: P.kwargs) -> T:
        return block_on(method(self._target, *args, **kwargs))

    return wrapper


def awaitable(
    method: Callable[Concatenate[Target, P], Coroutine[Any, Any, T]],
) -> Callable[Concatenate[Facade[Target], P], Coroutine[Any, Any, T]]:
    @functools.wraps(method)
    async def wrapper(self: Facade[Target], /, *args: P.args, **kwargs: P.kwargs) -> T:
        return await wait_for(method(self._target, *args, **kwargs))

    return wrapper
