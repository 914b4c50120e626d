"""Runs the binary on a loopback port for the duration of a test."""

import os
import subprocess
import unittest

PHISHCHECK = os.environ["PHISHCHECK"]


class ServerTestCase(unittest.TestCase):
    def start_server(self, *flags, **options):
        command = [PHISHCHECK, "serve", "--listen", "127.0.0.1:0", *flags]
        output = {"stdout": subprocess.PIPE, "stderr": subprocess.STDOUT, "text": True}
        self.server = self.enterContext(subprocess.Popen(command, **output, **options))
        self.addCleanup(self.server.terminate)
        return self.server.stdout.readline().split()[-1]
