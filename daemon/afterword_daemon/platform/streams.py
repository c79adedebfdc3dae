"""The interface of every transport, beyond trio's stream and listener."""

import abc

import trio

READ_BYTES = 65536


class Stream(trio.abc.Stream):
    """A connection to a client. A cancelled `receive_some` loses nothing.

    At the end of input the client may still be waiting for replies. Only a send detects that it has
    gone, by raising `trio.BrokenResourceError`.
    """

    def receive_nowait(self, max_bytes: int) -> bytes:
        """Return any input that is waiting. Only `receive_some` reports the end of input."""
        return b""

    def send_nowait(self, data: bytes | bytearray | memoryview) -> int:
        """Send what fits without waiting, and return how much that was. Not during `send_all`.

        Raises `OSError` if the client has gone.
        """
        return 0

    async def wait_send_all_might_not_block(self) -> None:
        await trio.lowlevel.checkpoint()


class Listener(trio.abc.Listener[Stream]):
    """Listens at a home's address from the moment that it is made. The caller holds the lock."""

    @abc.abstractmethod
    def restore(self) -> bool:
        """Bind the address again if it no longer leads here, and return whether that was needed."""

    @abc.abstractmethod
    def withdraw(self) -> None:
        """Remove the address, so that clients find no daemon.

        Never raise or remove another daemon's.
        """

    @abc.abstractmethod
    def close(self) -> None:
        """Withdraw the address and close the listener. No task may be in `accept`."""

    async def aclose(self) -> None:
        self.close()
        await trio.lowlevel.checkpoint()
