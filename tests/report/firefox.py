"""Firefox over WebDriver BiDi, with the few methods of a Playwright page that the tests use.

Playwright drives only its own build of Firefox, or one newer than the ESR.
"""

import itertools
import json
import re
import subprocess
from contextlib import contextmanager

lazy from websockets.sync.client import connect


class FirefoxPage:
    def __init__(self, connection):
        self.problems, self._connection, self._counter = [], connection, itertools.count()
        self._send("session.new", capabilities={})
        self._context = self._send("browsingContext.create", type="tab")["context"]
        events = ["log.entryAdded", "network.beforeRequestSent", "browsingContext.userPromptOpened"]
        self._send("session.subscribe", events=events, contexts=[self._context])

    def goto(self, url):
        self._send("browsingContext.navigate", context=self._context, url=url, wait="complete")

    def set_viewport_size(self, size):
        self._send("browsingContext.setViewport", context=self._context, viewport=size)

    def evaluate(self, function):
        expression = f"(async () => JSON.stringify(await ({function})() ?? null))()"
        target = {"context": self._context}
        reply = self._send(
            "script.evaluate", expression=expression, target=target, awaitPromise=True
        )
        assert reply["type"] == "success", reply
        return json.loads(reply["result"]["value"])

    def _send(self, method, **parameters):
        number = next(self._counter)
        self._connection.send(json.dumps({"id": number, "method": method, "params": parameters}))
        while (message := json.loads(self._connection.recv(timeout=120))).get("id") != number:
            event = message["params"]
            url = event.get("request", {}).get("url", "")
            if not (event.get("navigation") or url.startswith("data:")):
                self.problems.append(event)
        assert message["type"] == "success", message
        return message["result"]


@contextmanager
def launch_firefox(executable, profile_directory):
    """Yield a page. Its `problems` are the console messages, dialogs and subresource requests."""
    (profile_directory / "user.js").write_text('user_pref("network.dns.disabled", true);')
    options = ["--headless", "--no-remote", "--remote-debugging-port=0"]
    command = [executable, *options, "--profile", profile_directory, "about:blank"]
    with subprocess.Popen(
        command, stdout=subprocess.DEVNULL, stderr=subprocess.PIPE, text=True
    ) as process:
        try:
            url = next(match[0] for line in process.stderr if (match := re.search("ws://.*", line)))
            with connect(
                f"{url}/session", proxy=None, open_timeout=120, max_size=None
            ) as connection:
                yield FirefoxPage(connection)
        finally:
            process.terminate()
