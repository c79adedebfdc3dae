"""What every transport promises, beyond what trio asks of a stream and a listener."""

import abc

import trio

READ_BYTES = 65536


class Stream(trio.abc.Stream):
    """A cancelled `receive_some` loses nothing.

    The end of input may be a client that has said all and still waits for its answers. Only a
    send tells that it has gone, by raising `trio.BrokenResourceError`.
    """

    def receive_nowait(self, max_bytes: int) -> bytes:
        """Return input that is already there, if any. Only `receive_some` tells of its end."""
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
        """Take the address again if it no longer leads here, and say whether that was needed."""

    @abc.abstractmethod
    def withdraw(self) -> None:
        """Tell new clients that there is no daemon. Never raises, nor touches another daemon's."""

    @abc.abstractmethod
    def close(self) -> None:
        """Also withdraws. No task may be in `accept`."""

    async def aclose(self) -> None:
        self.close()
        await trio.lowlevel.checkpoint()
