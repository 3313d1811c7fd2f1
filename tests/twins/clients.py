"""clients.py ADDRESSES LOG: two clients for each Service in that JSON file. It ends by itself after 15 minutes.

One connects anew for each request. The other keeps its connection, and connects again if that is closed, as an HTTP
client does. LOG gets a line "NAME new|kept SENT" for each request that fails, with the time in seconds since the epoch.
"""
import asyncio
import json
import sys
import time

EVERY_S = 0.5
TIMEOUT_S = 2

Connection = tuple[asyncio.StreamReader, asyncio.StreamWriter]


async def ask(address: str, kept: Connection | None) -> Connection:
    reader, writer = kept or await asyncio.open_connection(address, 80)
    try:
        writer.write(b"?")
        await reader.readexactly(1)
        return reader, writer
    except BaseException as error:
        writer.close()
        if kept and isinstance(error, (OSError, EOFError)):
            return await ask(address, None)
        raise


async def request(label: str, address: str, kept: Connection | None) -> Connection | None:
    sent = time.time()
    try:
        return await asyncio.wait_for(ask(address, kept), TIMEOUT_S)
    except (OSError, EOFError, asyncio.TimeoutError):
        print(label, sent, file=log, flush=True)
        return None


async def request_once(label: str, address: str) -> None:
    if connection := await request(label, address, None):
        connection[1].close()


async def new_connections(name: str, address: str) -> None:
    async with asyncio.TaskGroup() as requests:
        while True:
            requests.create_task(request_once(f"{name} new", address))
            await asyncio.sleep(EVERY_S)


async def kept_connection(name: str, address: str) -> None:
    """Each request takes as long as one that fails, so that a refusal counts no more than a silence."""
    kept = None
    while True:
        kept, _ = await asyncio.gather(request(f"{name} kept", address, kept), asyncio.sleep(TIMEOUT_S))


async def main(addresses: dict[str, str]) -> None:
    await asyncio.wait([asyncio.create_task(client(name, address)) for name, address in addresses.items()
                        for client in (new_connections, kept_connection)], timeout=900)


if __name__ == "__main__":
    with open(sys.argv[1]) as addresses, open(sys.argv[2], "w") as log:
        asyncio.run(main(json.load(addresses)))
