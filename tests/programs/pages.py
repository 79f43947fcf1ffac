"""Serves tests/pages and the engines that they load, on loopback."""

import contextlib
import functools
import http.server
import queue
import threading

from programs import ROOT

# With which a Chromium that gpuwhy did not start has WebGPU on its software GPU.
CHROMIUM = [
    *("chromium", "--headless", "--no-sandbox", "--no-first-run", "--disable-background-networking"),
    *("--disable-component-update", "--enable-unsafe-webgpu", "--enable-features=Vulkan"),
    *("--use-vulkan=swiftshader", "--use-angle=swiftshader", "--use-webgpu-adapter=swiftshader"),
]


class Handler(http.server.SimpleHTTPRequestHandler):
    def log_message(self, *_):
        pass

    def do_POST(self):
        self.server.reports.put(self.rfile.read(int(self.headers["Content-Length"])).decode())
        self.send_response(204)
        self.end_headers()


class Site(http.server.ThreadingHTTPServer):
    def __init__(self):
        super().__init__(("127.0.0.1", 0), functools.partial(Handler, directory=ROOT))
        self.reports = queue.Queue()

    def url(self, query):
        return f"http://localhost:{self.server_port}/tests/pages/?scene={query}"


@contextlib.contextmanager
def serve():
    with Site() as site:
        threading.Thread(target=site.serve_forever, daemon=True).start()
        try:
            yield site
        finally:
            site.shutdown()
