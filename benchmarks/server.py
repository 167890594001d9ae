"""A loopback chat endpoint that returns one 8 KB response. Arguments: port, latency in seconds."""

import asyncio
import csv
import json
import sys

from aiohttp import web

from storyprobe.paths import SEED_DIRECTORY


def main() -> None:
    port, latency = int(sys.argv[1]), float(sys.argv[2])
    with (SEED_DIRECTORY / "constraint_library.csv").open(encoding="utf-8") as file:
        texts = [row["text"] for row in csv.DictReader(file)]
    picks = [{"constraint": texts[n], "reason": " ".join(texts[n + 1 : n + 3])} for n in range(22)]
    message = {"role": "assistant", "content": json.dumps(picks)}
    body = json.dumps(
        {
            "id": "benchmark",
            "object": "chat.completion",
            "created": 0,
            "model": "benchmark",
            "choices": [{"index": 0, "message": message, "finish_reason": "stop"}],
            "usage": {"prompt_tokens": 5000, "completion_tokens": 2000, "total_tokens": 7000},
        }
    )

    async def handle_request(request: web.Request) -> web.Response:
        await request.read()
        await asyncio.sleep(latency)
        return web.Response(text=body, content_type="application/json")

    app = web.Application()
    app.router.add_post("/v1/chat/completions", handle_request)
    web.run_app(
        app, host="127.0.0.1", port=port, access_log=None, print=lambda _: print(flush=True)
    )


if __name__ == "__main__":
    main()
