"""The least a researcher could write: shuffle, call the SDK, append the body to a file.

It gets the SDK's faster transport and skips parsing, as storyprobe does.
Arguments: base URL, library CSV, calls.
"""

import asyncio
import csv
import random
import sys
from pathlib import Path

from openai import AsyncOpenAI, DefaultAioHttpClient

CONCURRENCY = 64


async def main(url: str, library: str, request_count: str) -> None:
    with Path(library).open(encoding="utf-8") as file:
        texts = [row["text"] for row in csv.DictReader(file)]
    client = AsyncOpenAI(base_url=url, api_key="unused", http_client=DefaultAioHttpClient())
    remaining = iter(range(int(request_count)))

    async def send_requests() -> None:
        for _ in remaining:
            prompt = "Choose 20.\n- " + "\n- ".join(random.sample(texts, len(texts)))
            response = await client.chat.completions.with_raw_response.create(
                model="benchmark",
                messages=[
                    {"role": "system", "content": "You are a writer."},
                    {"role": "user", "content": prompt},
                ],
            )
            output_file.write(response.http_response.content + b"\n")
            output_file.flush()

    with Path("bodies.jsonl").open("ab") as output_file:
        await asyncio.gather(*(send_requests() for _ in range(CONCURRENCY)))
    await client.close()


asyncio.run(main(*sys.argv[1:]))
