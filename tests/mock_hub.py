"""A Hugging Face hub on loopback, for the real `huggingface_hub` client."""

import hashlib
import json
import re
import threading
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer
from urllib.parse import unquote, urlsplit

REVISION = "a" * 40


class MockHub(ThreadingHTTPServer):
    def __init__(self):
        super().__init__(("127.0.0.1", 0), _Handler)
        self.url = f"http://127.0.0.1:{self.server_port}"
        self.repositories = {}  # The id -> the file name -> its content.
        self.gated_ids = set()  # Listed, but their files are refused.
        self.statuses = {}  # The id -> the HTTP status of every response.
        self.faults = []  # Each maps the body of one download to the bytes that are sent.
        self.requests = []
        self.downloads = []
        threading.Thread(target=self.serve_forever, args=[0.01], daemon=True).start()

    def stop(self):
        self.shutdown()
        self.server_close()


class _Handler(BaseHTTPRequestHandler):
    def do_GET(self):
        hub, path = self.server, unquote(urlsplit(self.path).path)
        hub.requests.append(path)
        match = re.match(r"(?:/api/models)?/([^/]+/[^/]+)(?:/resolve/\w+/(.+))?", path)
        repository_id, name = match.groups()
        files = hub.repositories.get(repository_id)
        if status := hub.statuses.get(repository_id, 404 if files is None else None):
            self._send_headers(status, 0)
        elif name is None:
            self._send_listing(repository_id, files)
        elif repository_id in hub.gated_ids:
            self._send_headers(401, 0, {"X-Error-Code": "GatedRepo"})
        else:
            self._send_file(name, files[name])

    do_HEAD = do_GET

    def _send_listing(self, repository_id, files):
        siblings = [
            {
                "rfilename": name,
                "size": len(content),
                "lfs": {"size": len(content), "sha256": _hash_content(content), "pointerSize": 1},
            }
            for name, content in files.items()
        ]
        body = json.dumps({"id": repository_id, "sha": REVISION, "siblings": siblings}).encode()
        self._send_headers(200, len(body))
        self.wfile.write(body)

    def _send_file(self, name, content):
        headers = {"X-Repo-Commit": REVISION, "ETag": f'"{_hash_content(content)}"'}
        self._send_headers(200, len(content), headers)
        if self.command == "GET":
            self.server.downloads.append(name)
            self.wfile.write(self.server.faults.pop(0)(content) if self.server.faults else content)

    def _send_headers(self, status, size, headers=None):
        self.send_response(status)
        for key, value in {"Content-Length": str(size), **(headers or {})}.items():
            self.send_header(key, value)
        self.end_headers()

    def log_message(self, *arguments):
        pass


def _hash_content(content):
    return hashlib.sha256(content).hexdigest()
