"""Prints the /openapi.json of the binary in GATEWAY_BINARY, or of the debug build."""

import json

from harness.gateway import call, serve

with serve("http://127.0.0.1:1") as gateway:
    print(json.dumps(call(f"{gateway.url}/openapi.json")[1]))
