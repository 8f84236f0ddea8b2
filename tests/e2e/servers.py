"""The tests' own servers. All listen inside ci/with-engine's namespace, which has no outside link."""

import contextlib
import http.server
import select
import socket
import socketserver
import threading


class TcpServer(socketserver.ThreadingTCPServer):
    daemon_threads = True
    allow_reuse_address = True
    request_queue_size = 1024


class Tcp6Server(TcpServer):
    address_family = socket.AF_INET6


class UnixServer(socketserver.ThreadingUnixStreamServer):
    daemon_threads = True


def read_body(request):
    if request.headers["Transfer-Encoding"] != "chunked":
        return request.rfile.read(int(request.headers.get("Content-Length", 0)))
    pieces = []
    while size := int(request.rfile.readline(), 16):
        pieces.append(request.rfile.read(size))
        request.rfile.readline()
    request.rfile.readline()
    return b"".join(pieces)


def echo(connection):
    while data := connection.recv(65536):
        connection.sendall(data)


def read_head(connection):
    head = b""
    while not head.endswith(b"\r\n\r\n") and (byte := connection.recv(1)):
        head += byte
    return head


def shuttle(first, second):
    """Copies both ways until either side closes."""
    while True:
        for source in select.select([first, second], [], [])[0]:
            if not (data := source.recv(65536)):
                return
            (second if source is first else first).sendall(data)


def free_port():
    with socket.create_server(("127.0.0.1", 0)) as probe:
        return probe.getsockname()[1]


class Servers:
    def __init__(self):
        self.running = []
        self.requests = []

    def close(self):
        for server in self.running:
            server.shutdown()
            server.server_close()

    def run(self, server):
        self.running.append(server)
        threading.Thread(target=server.serve_forever, args=(0.02,), daemon=True).start()
        return server.server_address[1]

    def tcp(self, serve, address=("127.0.0.1", 0), kind=TcpServer):
        """Calls `serve` with each connection. Gives the port."""

        class Handler(socketserver.BaseRequestHandler):
            def handle(self):
                with contextlib.suppress(OSError):
                    serve(self.request)

        return self.run(kind(address, Handler))

    def http(self, reply=lambda request: (200, {}, [b"served\n"]), address=("127.0.0.1", 0), tls=None):
        """`reply` gives a status, headers and the pieces of a body. Each request is kept in `requests`."""
        requests = self.requests

        class Handler(http.server.BaseHTTPRequestHandler):
            def do_GET(self):
                self.body = read_body(self)
                requests.append(self)
                status, headers, pieces = reply(self)
                if isinstance(pieces, list):
                    headers = {**headers, "Content-Length": sum(map(len, pieces))}
                self.send_response(status)
                for name, value in headers.items():
                    self.send_header(name, value)
                self.end_headers()
                for piece in pieces:
                    self.wfile.write(piece)

            do_POST = do_GET

            def log_message(self, *ignored):
                """Keeps the test's output clean."""

        server = TcpServer(address, Handler)
        if tls:
            server.socket = tls.wrap_socket(server.socket, server_side=True, do_handshake_on_connect=False)
            server.handle_error = lambda *ignored: None
        return self.run(server)
