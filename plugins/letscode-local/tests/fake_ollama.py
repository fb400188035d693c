"""Stands in for `ollama serve`. It records each request, and replies with ~/replies in turn."""

import json
import os
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer
from pathlib import Path

store = Path(os.environ["OLLAMA_MODELS"])
home = Path(os.environ["REAL_HOME"])
manifest = json.loads((store / "manifests/registry.ollama.ai/library/local/latest").read_text())
weights = store / "blobs" / manifest["layers"][0]["digest"].replace(":", "-")
print("msg=system CPU.0.SSE3=1 CPU.0.AVX2=1", flush=True)


class Handler(BaseHTTPRequestHandler):
    def do_POST(self):
        request = json.loads(self.rfile.read(int(self.headers["Content-Length"])))
        if b"unheard-of" in weights.read_bytes():
            return self.answer(500, {"error": "unable to load model"})
        if "prompt" not in request:
            return self.answer(200, {"done": True})
        if len(request["prompt"]) > 20_000:
            return self.answer(400, {"error": "the input length exceeds the context length"})
        with (home / "requests").open("a") as record:
            print(json.dumps(request), file=record)
        replies = json.loads((home / "replies").read_text())
        (home / "replies").write_text(json.dumps(replies[1:]))
        end = {"done": True, "done_reason": "stop", "prompt_eval_count": 90, "eval_count": 9}
        return self.answer(200, *({"response": piece} for piece in [*replies, "ok"][0]), end)

    def answer(self, status, *lines):
        self.send_response(status)
        self.end_headers()
        self.wfile.write("".join(json.dumps(line) + "\n" for line in lines).encode())


host, port = os.environ["OLLAMA_HOST"].split(":")
ThreadingHTTPServer((host, int(port)), Handler).serve_forever()
