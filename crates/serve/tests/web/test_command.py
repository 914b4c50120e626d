"""Behaviour that needs the real process."""

import json
import os
import signal
import socket
import subprocess
import tempfile
from pathlib import Path

import httpx
from server_test_case import PHISHCHECK, ServerTestCase

CASES = Path(__file__).parents[4] / "fixtures/mail-cases"
REQUEST_HEAD = (
    b"POST /v1/classify HTTP/1.1\r\nHost: localhost\r\nContent-Type: message/rfc822\r\n"
    b"Content-Length: 5\r\nExpect: 100-continue\r\n\r\n"
)


def run_command(*arguments):
    command = [PHISHCHECK, *arguments]
    return subprocess.run(command, capture_output=True, text=True, timeout=120, check=False)


class Command(ServerTestCase):
    def test_the_api_gives_scans_records_and_keeps_no_trace(self):
        directory = self.enterContext(tempfile.TemporaryDirectory())
        url = self.start_server(cwd=directory, env={**os.environ, "HOME": directory, "TMPDIR": directory})
        files = [path for path in sorted(CASES.iterdir()) if path.suffix not in (".md", ".json")]
        scanned = run_command("scan", "--format", "jsonl", "--explain", *files).stdout.splitlines()
        served = []
        with httpx.Client(headers={"content-type": "application/octet-stream"}) as client:
            for path in files:
                request = {"params": {"source": str(path), "explain": True}, "timeout": 120}
                response = client.post(f"{url}/v1/classify/batch", content=path.read_bytes(), **request)
                served += response.json()
        self.assertGreater(len(served), 20)
        self.assertEqual(served, [json.loads(line) for line in scanned])
        self.server.terminate()
        self.assertEqual((self.server.stdout.read(), os.listdir(directory)), ("", []))

    def test_sigterm_lets_a_running_request_finish(self):
        url = httpx.URL(self.start_server())
        idle, busy = (
            self.enterContext(socket.create_connection((url.host, url.port), 60)) for _ in range(2)
        )
        busy.sendall(REQUEST_HEAD)
        self.assertIn(b"100 Continue", busy.recv(100))
        self.server.terminate()
        self.assertEqual(idle.recv(1), b"")
        busy.sendall(b"Hello")
        self.assertIn(b'"verdict"', self.enterContext(busy.makefile("rb")).read())
        self.assertEqual(self.server.wait(60), 0)

    def test_a_second_signal_stops_without_waiting_for_a_running_request(self):
        url = httpx.URL(self.start_server())
        idle, busy = (
            self.enterContext(socket.create_connection((url.host, url.port), 60)) for _ in range(2)
        )
        busy.sendall(REQUEST_HEAD)
        self.assertIn(b"100 Continue", busy.recv(100))
        self.server.send_signal(signal.SIGINT)
        self.assertEqual(idle.recv(1), b"")
        self.server.send_signal(signal.SIGINT)
        self.assertEqual(busy.recv(100), b"")
        self.assertEqual(self.server.wait(60), 1)
        self.assertIn("second signal", self.server.stdout.read())

    def test_unsafe_settings_are_rejected_without_echoing_the_secret(self):
        for flags, cause in [
            (["--listen", "0.0.0.0:0"], "--public"),
            (["--listen", "0", "--token", "hunter2"], "16 or more"),
            (["--listen", "0", "--token", "hunter2-hunter2-hunter2", "--public"], "cannot be used"),
        ]:
            result = run_command("serve", *flags)
            self.assertNotEqual(result.returncode, 0)
            self.assertIn(cause, result.stderr)
            self.assertNotIn("hunter2", result.stderr)
