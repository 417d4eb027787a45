#!/usr/bin/env python3
"""A debug adapter that only shakes hands, in the order that the file `order` names."""

import json
import sys
from pathlib import Path

here = Path(__file__).parent
order = (here / "order").read_text()


def send(**message):
    body = json.dumps({"seq": 0, **message})
    print(f"Content-Length: {len(body)}\r\n\r\n{body}", end="", flush=True)


def respond(request, body=None, **more):
    fields = {"request_seq": request["seq"], "success": True, "body": body or {}, **more}
    send(type="response", **fields)


while header := sys.stdin.buffer.readline():
    sys.stdin.buffer.readline()
    request = json.loads(sys.stdin.buffer.read(int(header.split(b":")[1])))
    with (here / "requests").open("a") as requests:
        print(json.dumps(request), file=requests)
    command = request["command"]
    if command == "initialize":
        filters = [{"filter": "its-own", "default": True}, {"filter": "caught"}]
        respond(request, {"exceptionBreakpointFilters": filters})
    elif command in ("attach", "launch"):
        begin = request
        if order == "answer first":
            respond(begin)
        send(type="event", event="initialized")
    elif command == "configurationDone":
        respond(request)
        if order == "late error":
            respond(begin, success=False, message="the program is not there")
            continue
        if order == "answer last":
            respond(begin)
        send(type="event", event="stopped", body={"threadId": 1, "description": "signal SIGSEGV"})
    elif command == "threads":
        respond(request, {"threads": [{"id": 1, "name": "main"}]})
    elif command == "stackTrace":
        respond(request, {"stackFrames": [{"id": 1, "name": "scripted", "line": 0}]})
    else:
        respond(request)
