"""`--mode rpc`: a host program drives the agent with JSON lines on stdin and stdout."""

from collections.abc import Sequence

from letscode.core.context import Agent
from letscode.core.errors import UsageError
from letscode.core.messages import Part


class RpcFrontend:
    async def run(self, agent: Agent, message: str | None, attachments: Sequence[Part]) -> int:
        from letscode.frontends.rpc.server import Server

        if message or attachments:
            raise UsageError("--mode rpc takes no message. Send a `prompt` command on stdin.")
        return await Server(agent).serve()
