"""late_replies.py HOST SECONDS_FILE: forwards HOST:6444 to the API server, and holds back all that comes from there.

The file has the delay, and is read again each second. It ends by itself after 20 minutes.
"""
import asyncio
import contextlib
import pathlib
import sys
from typing import Callable

host, setting = sys.argv[1], pathlib.Path(sys.argv[2])
delay = 0.0


async def copy(source: asyncio.StreamReader, send: Callable[[bytes], None]) -> None:
    with contextlib.suppress(OSError):
        while data := await source.read(1 << 16):
            send(data)
    send(b"")


async def connect(client_in: asyncio.StreamReader, client_out: asyncio.StreamWriter) -> None:
    server_in, server_out = await asyncio.open_connection(host, 6443)
    loop, last_at = asyncio.get_running_loop(), 0.0

    def deliver(out: asyncio.StreamWriter, data: bytes) -> None:
        out.write(data) if data and not out.is_closing() else out.close()

    def hold_back(data: bytes) -> None:
        nonlocal last_at
        last_at = max(last_at + 1e-6, loop.time() + delay)  # so that a shorter delay keeps the order
        loop.call_at(last_at, deliver, client_out, data)

    await asyncio.gather(copy(client_in, lambda data: deliver(server_out, data)), copy(server_in, hold_back))


async def main() -> None:
    global delay
    await asyncio.start_server(connect, host, 6444)
    for _ in range(20 * 60):
        delay = float(setting.read_text() or delay)
        await asyncio.sleep(1)


asyncio.run(main())
