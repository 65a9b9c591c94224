import os
import subprocess
import sys
import threading
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer

import pytest


class FileHandler(BaseHTTPRequestHandler):
    """Serves one dataset file at every path."""

    content = b'{"question": "How many?"}'

    def do_HEAD(self):
        self.send_response(200)
        self.send_header("X-Repo-Commit", "a" * 40)
        self.send_header("ETag", '"b"')
        self.send_header("Content-Length", str(len(self.content)))
        self.end_headers()

    def do_GET(self):
        self.do_HEAD()
        self.wfile.write(self.content)


@pytest.mark.parametrize("variable", ["HF_HUB_ETAG_TIMEOUT", "HF_HUB_DOWNLOAD_TIMEOUT"])
def test_a_download_succeeds_with_a_timeout_that_overflows_poll(variable, tmp_path):
    pytest.importorskip("huggingface_hub")
    code = (
        "from dail_sql.readers.records import read_records;"
        "print(read_records('hf://datasets/town/shops/a.jsonl')[0].fields['question'])"
    )
    with ThreadingHTTPServer(("127.0.0.1", 0), FileHandler) as hub:
        threading.Thread(target=hub.serve_forever, daemon=True).start()
        endpoint = f"http://localhost:{hub.server_port}"
        variables = {variable: "1500000000", "HF_ENDPOINT": endpoint, "HF_HOME": str(tmp_path)}
        result = subprocess.run(
            [sys.executable, "-c", code], env=os.environ | variables, capture_output=True, text=True
        )
        hub.shutdown()
    assert result.stdout == "How many?\n", result.stderr
