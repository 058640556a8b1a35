"""A provider that does next to nothing: it discards each body and answers with some words and a tool call.

It prints its port. Headers steer it: `x-chunks` is the length of a stream, `x-pause` the seconds between chunks.
"""

import asyncio
import json
import re
import time
from collections.abc import Iterator
from typing import Any

WORD = "word "
CHAT_CALL = {"id": "call", "type": "function", "function": {"name": "read", "arguments": "{}"}}
MESSAGES_CALL = {"type": "tool_use", "id": "call", "name": "read", "input": {}}
SCRATCH = memoryview(bytearray(4 << 20))
# Where a client's `stream` member can be, counted from either end of the body.
EDGE_BYTES = 8192


def chat_usage(tokens: int, words: int) -> dict[str, Any]:
    details = {"cached_tokens": max(0, tokens - 100)}
    totals = {"prompt_tokens": tokens, "completion_tokens": words, "total_tokens": tokens + words}
    return {**totals, "prompt_tokens_details": details}


def messages_usage(tokens: int, words: int) -> dict[str, Any]:
    return {"input_tokens": 100, "cache_read_input_tokens": max(0, tokens - 100), "output_tokens": words}


def chat_object(kind: str, choice: dict[str, Any], **more: Any) -> str:
    """`created` is a clock reading in microseconds, from which a client can tell how long a chunk took."""
    head = {"id": "reply", "object": kind, "created": time.monotonic_ns() // 1000, "model": "deepseek-flash"}
    return json.dumps({**head, "choices": [{"index": 0, **choice}], **more}, separators=(",", ":"))


def assistant_turn(is_chat: bool, words: int) -> dict[str, Any]:
    if is_chat:
        return {"role": "assistant", "content": WORD * words, "tool_calls": [CHAT_CALL]}
    return {"role": "assistant", "content": [{"type": "text", "text": WORD * words}, MESSAGES_CALL]}


def whole_reply(is_chat: bool, tokens: int, words: int) -> str:
    turn = assistant_turn(is_chat, words)
    if is_chat:
        choice = {"message": turn, "finish_reason": "tool_calls"}
        return chat_object("chat.completion", choice, usage=chat_usage(tokens, words))
    return json.dumps({"type": "message", **turn, "usage": messages_usage(tokens, words)})


def chat_chunks(tokens: int, words: int) -> Iterator[str]:
    kind = "chat.completion.chunk"
    for _ in range(words):
        yield f"data: {chat_object(kind, {'delta': {'content': WORD}, 'finish_reason': None})}\n\n"
    call = {"delta": {"tool_calls": [{"index": 0, **CHAT_CALL}]}, "finish_reason": "tool_calls"}
    last = chat_object(kind, call, usage=chat_usage(tokens, words))
    yield f"data: {last}\n\ndata: [DONE]\n\n"


def messages_chunks(tokens: int, words: int) -> Iterator[str]:
    def event(kind: str, **members: Any) -> str:
        return f"event: {kind}\ndata: {json.dumps({'type': kind, **members}, separators=(',', ':'))}\n\n"

    start = event("message_start", message={"usage": messages_usage(tokens, 0)})
    yield start + event("content_block_start", index=0, content_block={"type": "text", "text": ""})
    yield from [event("content_block_delta", index=0, delta={"type": "text_delta", "text": WORD})] * words
    call = event("content_block_stop", index=0) + event("content_block_start", index=1, content_block=MESSAGES_CALL)
    yield call + event("message_delta", usage={"output_tokens": words}) + event("message_stop")


def header(head: bytes, name: bytes, default: float) -> float:
    found = re.search(rb"(?im)^" + name + rb": *([\d.]+)", head)
    return float(found[1]) if found else default


class Connection(asyncio.BufferedProtocol):
    def connection_made(self, transport: asyncio.BaseTransport) -> None:
        assert isinstance(transport, asyncio.Transport)
        self.transport = transport
        self.head = self.start = self.end = b""
        self.unread: int | None = None

    def get_buffer(self, sizehint: int) -> memoryview:
        return SCRATCH[:8192] if self.unread is None else SCRATCH

    def buffer_updated(self, nbytes: int) -> None:
        data = SCRATCH[:nbytes]
        if self.unread is None:
            self.head, blank_line, rest = (self.head + data).partition(b"\r\n\r\n")
            if not blank_line:
                return
            data, self.unread = memoryview(rest), int(header(self.head, b"content-length", 0))
        self.start, self.end = self.start or bytes(data[:EDGE_BYTES]), self.end[-EDGE_BYTES:] + data[-EDGE_BYTES:]
        self.unread -= len(data)
        if self.unread == 0:
            self.answer(self.head, is_stream=b'"stream":true' in self.start + self.end)
            self.head = self.start = self.end = b""
            self.unread = None

    def answer(self, head: bytes, is_stream: bool) -> None:
        is_chat = b"/chat/completions " in head
        size = int(header(head, b"content-length", 0)) // 4, int(header(head, b"x-chunks", 8))
        if is_stream:
            self.transport.write(
                b"HTTP/1.1 200 OK\r\ncontent-type: text/event-stream\r\ntransfer-encoding: chunked\r\n\r\n"
            )
            self.stream(chat_chunks(*size) if is_chat else messages_chunks(*size), header(head, b"x-pause", 0))
        else:
            body = whole_reply(is_chat, *size).encode()
            start = b"HTTP/1.1 200 OK\r\ncontent-type: application/json\r\ncontent-length: %d\r\n\r\n" % len(body)
            self.transport.write(start + body)

    def stream(self, chunks: Iterator[str], pause: float) -> None:
        for chunk in chunks:
            if self.transport.is_closing():
                return
            is_last = "[DONE]" in chunk or "message_stop" in chunk
            self.transport.write(b"%x\r\n%b\r\n%b" % (len(chunk), chunk.encode(), b"0\r\n\r\n" * is_last))
            if pause:
                asyncio.get_running_loop().call_later(pause, self.stream, chunks, pause)
                return


async def main() -> None:
    server = await asyncio.get_running_loop().create_server(Connection, "127.0.0.1", 0, backlog=4096)
    print(server.sockets[0].getsockname()[1], flush=True)
    await server.serve_forever()


if __name__ == "__main__":
    asyncio.run(main())
