"""Checks recorded requests against an SDK's types, and sends them through that SDK, which checks the replies."""

import json
import sys
import typing
from pathlib import Path

import anthropic
import openai
import pydantic
from anthropic.types.message_create_params import MessageCreateParamsStreaming
from openai.types.chat.completion_create_params import CompletionCreateParamsStreaming
from openai.types.responses.response_create_params import ResponseCreateParamsStreaming


def unrolled(value):
    """Pydantic checks an iterable's items only as they are read."""
    if isinstance(value, dict):
        return {key: unrolled(item) for key, item in value.items()}
    if isinstance(value, typing.Iterable) and not isinstance(value, str):
        return [unrolled(item) for item in value]
    return value


def main(api, url, key, file):
    options = {"api_key": key, "max_retries": 0, "_strict_response_validation": True}
    # Newer SDKs ask for a later version of the API than the one that Pitcrew and the fake speak.
    version = {"anthropic-version": "2023-06-01"}
    claude = anthropic.Anthropic(base_url=url.removesuffix("/v1"), default_headers=version, **options)
    gpt = openai.OpenAI(base_url=url, **options)
    shape, create = {
        "messages": (MessageCreateParamsStreaming, claude.messages.create),
        "responses": (ResponseCreateParamsStreaming, gpt.responses.create),
        "chat": (CompletionCreateParamsStreaming, gpt.chat.completions.create),
    }[api]
    adapter = pydantic.TypeAdapter(shape)
    requests = json.loads(Path(file).read_text())
    for request in requests:
        # A field that the types lack is dropped, which shows as a difference.
        checked = unrolled(adapter.validate_python(request))
        assert checked == request, f"{json.dumps(checked)}\n{json.dumps(request)}"
        assert list(create(**request))
    print(len(requests), "requests")


main(*sys.argv[1:])
