"""Stands in for llama-server. What follows "GGUF" in the model file says how to behave."""

import argparse
import json
import os
import signal
import sys
import time
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer
from pathlib import Path

parser = argparse.ArgumentParser()
for flag in ("--model", "--ctx-size", "--host", "--port"):
    parser.add_argument(flag, required=True)
parser.add_argument("--jinja", action="store_true", required=True)
options = parser.parse_args()
behaviour = Path(options.model).read_bytes()[4:100].decode(errors="replace")

with (Path.home() / "starts").open("a") as starts:
    print(json.dumps({"pid": os.getpid(), "argv": sys.argv}), file=starts)
print("system_info: n_threads = 2 | CPU : SSE3 = 1 | OPENMP = 1 |", flush=True)
if behaviour.startswith("fail:"):
    sys.exit(behaviour)
if behaviour == "slow":
    time.sleep(60)
if behaviour == "stubborn":
    signal.signal(signal.SIGTERM, signal.SIG_IGN)


class Handler(BaseHTTPRequestHandler):
    def do_GET(self):
        window = min(int(options.ctx_size), 8192)
        answers = {
            "/props": {
                "default_generation_settings": {"n_ctx": window},
                "chat_template_caps": {"supports_tools": True},
            },
            "/v1/models": {"data": [{"meta": {"n_params": 9 * 10**9}}]},
        }
        self.answer("application/json", json.dumps(answers[self.path]))

    def do_POST(self):
        self.rfile.read(int(self.headers["Content-Length"]))
        if behaviour == "thoughtful":
            while not (Path.home() / "go").exists():
                time.sleep(0.01)
            (Path.home() / "go").unlink()
        choice = {"delta": {"content": f"from {os.getpid()}"}, "finish_reason": "stop"}
        self.answer("text/event-stream", f"data: {json.dumps({'choices': [choice]})}\n\n")

    def answer(self, kind, body):
        if self.headers["Authorization"] != f"Bearer {os.environ['LLAMA_API_KEY']}":
            return self.send_error(401)
        self.send_response(200)
        self.send_header("Content-Type", kind)
        self.end_headers()
        return self.wfile.write(body.encode())


ThreadingHTTPServer((options.host, int(options.port)), Handler).serve_forever()
