"""Headless Chromium, driven through the DevTools protocol on a pipe."""

import json
import os
import select
import subprocess
from contextlib import contextmanager

FLAGS = [
    "--headless",
    "--disable-gpu",
    "--disable-quic",
    "--no-first-run",
    "--disable-background-networking",
    "--disable-component-update",
    "--disable-sync",
    "--remote-debugging-pipe",
]
# Chromium reads commands from descriptor 3 and answers on 4.
ON_OUR_PIPES = ["sh", "-c", 'exec "$@" 3<&0 4>&1 >/dev/null 2>&1', "sh"]
PATIENCE_SECONDS = 60


@contextmanager
def launch(program, profile):
    as_root = ["--no-sandbox"] if os.geteuid() == 0 else []
    command = [*ON_OUR_PIPES, program, *FLAGS, *as_root, f"--user-data-dir={profile}"]
    with subprocess.Popen(command, stdin=subprocess.PIPE, stdout=subprocess.PIPE, bufsize=0) as run:
        try:
            yield Browser(run)
        finally:
            run.terminate()


class Browser:
    def __init__(self, process):
        self._process, self._unread, self._session, self._events = process, b"", {}, []
        target = self.call("Target.createTarget", url="about:blank")
        self._session = self.call("Target.attachToTarget", **target, flatten=True)
        for domain in ("Page", "Network", "Runtime", "Log"):
            self.call(f"{domain}.enable")

    def open(self, path, width, height):
        size = {"width": width, "height": height, "deviceScaleFactor": 1, "mobile": False}
        self.call("Emulation.setDeviceMetricsOverride", **size)
        self._events.clear()
        self.call("Page.navigate", url=path.as_uri())
        while not self._heard("Page.loadEventFired"):
            self._receive()
        self.evaluate("new Promise(requestAnimationFrame)")

    def evaluate(self, expression):
        how = {"returnByValue": True, "awaitPromise": True}
        return self.call("Runtime.evaluate", expression=expression, **how)["result"]["value"]

    def requests(self):
        return [event["request"]["url"] for event in self._heard("Network.requestWillBeSent")]

    def complaints(self):
        return self._heard("Log.entryAdded", "Runtime.consoleAPICalled", "Runtime.exceptionThrown")

    def call(self, method, **params):
        message = {"id": 1, "method": method, "params": params, **self._session}
        self._process.stdin.write(json.dumps(message).encode() + b"\0")
        while "id" not in (answer := self._receive()):
            pass
        return answer["result"]

    def _heard(self, *methods):
        return [event["params"] for event in self._events if event.get("method") in methods]

    def _receive(self):
        while b"\0" not in self._unread:
            ready, _, _ = select.select([self._process.stdout], [], [], PATIENCE_SECONDS)
            chunk = self._process.stdout.read(1 << 16) if ready else b""
            assert chunk, "Chromium does not answer"
            self._unread += chunk
        message, _, self._unread = self._unread.partition(b"\0")
        self._events.append(json.loads(message))
        return self._events[-1]
