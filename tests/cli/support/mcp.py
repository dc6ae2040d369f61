"""A client of `gpuscope mcp` that sends exactly the lines that a test gives it."""

import json
import select
import subprocess

from .runner import HANG_SECONDS

VERSION = "2026-07-28"
META = {
    "io.modelcontextprotocol/protocolVersion": VERSION,
    "io.modelcontextprotocol/clientCapabilities": {},
}
ENDLESS = "WITH RECURSIVE n(i) AS (SELECT 1 UNION ALL SELECT i + 1 FROM n) SELECT max(i) FROM n"


def request(number, method, **params):
    return {"jsonrpc": "2.0", "id": number, "method": method, "params": {"_meta": META} | params}


class Server:
    def __init__(self, gpuscope, *arguments, **options):
        self.gpuscope = gpuscope
        self.process = gpuscope.start(
            "mcp", *arguments, stdin=subprocess.PIPE, bufsize=0, **options
        )
        self.pending = b""

    def send(self, message):
        line = (message if isinstance(message, bytes) else json.dumps(message).encode()) + b"\n"
        while line:
            line = line[self.process.stdin.write(line) :]

    def receive(self):
        while b"\n" not in self.pending:
            assert select.select([self.process.stdout], [], [], HANG_SECONDS)[0]
            chunk = self.process.stdout.read(1 << 16)
            assert chunk, self.process.stderr.read()
            self.pending += chunk
        line, _, self.pending = self.pending.partition(b"\n")
        return json.loads(line)

    def ask(self, message):
        self.send(message)
        return self.receive()

    def call(self, tool, **arguments):
        return self.ask(request(1, "tools/call", name=tool, arguments=arguments))["result"]

    def envelope(self, tool, **arguments):
        result = self.call(tool, **arguments)
        envelope = json.loads(result["content"][0]["text"])
        assert result["isError"] == ("error" in envelope)
        return envelope

    def close(self):
        """The messages that were not yet received."""
        outcome = self.gpuscope.finish(self.process).succeeded()
        assert outcome.stderr == b""
        return [json.loads(line) for line in (self.pending + outcome.stdout).splitlines()]
