"""Stands in front of the real engine, to change what is asked of it."""

import os
import re
import socket

from servers import UnixServer, read_head, shuttle


def serve_engine(servers, project, rewrite, rewrite_reply=lambda head: head):
    """`rewrite` gives a request's new head and body, or a whole reply to send instead. Gives the variables to use."""

    def serve(client):
        if not (head := read_head(client)):
            return
        length = re.search(rb"Content-Length: (\d+)", head)
        changed = rewrite(head, client.recv(int(length[1]), socket.MSG_WAITALL) if length and int(length[1]) else b"")
        if isinstance(changed, bytes):
            client.sendall(changed)
            return
        head, body = changed
        with socket.socket(socket.AF_UNIX) as engine:
            engine.connect(os.environ["DOCKER_HOST"].removeprefix("unix://"))
            engine.sendall(re.sub(rb"Content-Length: \d+", b"Content-Length: %d" % len(body), head) + body)
            client.sendall(rewrite_reply(read_head(engine)))
            shuttle(client, engine)

    path = project.base / "proxy.sock"
    servers.tcp(serve, str(path), UnixServer)
    project.own(path)
    return {"DOCKER_HOST": f"unix://{path}"}
