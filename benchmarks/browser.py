"""Drives headless Chromium by its DevTools protocol, over a pair of pipes."""

import base64
import json
import os
import select
import shutil
import subprocess
from itertools import count

CHROMIUM = shutil.which("chromium") or shutil.which("chromium-browser")
_FLAGS = """--headless --no-sandbox --disable-gpu --no-zygote --no-first-run --disable-dev-shm-usage
    --disable-background-networking --disable-component-update --disable-extensions --disable-sync
    --no-pings --hide-scrollbars --remote-debugging-pipe""".split()  # noqa: SIM905
_SECONDS = 120
SHOWN = "main[aria-busy=false]"


class Browser:
    """`problems` has each exception, and each complaint of the browser's; `requests` each address loaded."""

    def __init__(self, profile, width=1440, height=900):
        (theirs_in, self._out), (self._in, theirs_out) = os.pipe(), os.pipe()
        # It reads descriptor 3 and writes 4. With its resolver off, it can reach no host.
        flags = [
            *_FLAGS,
            "--host-resolver-rules=MAP * ~NOTFOUND",
            f"--user-data-dir={profile}",
            "about:blank",
        ]
        command = ["sh", "-c", 'exec "$@" 3<&0 4>&1 </dev/null >/dev/null 2>&1', "sh", CHROMIUM, *flags]
        self._process = subprocess.Popen(command, stdin=theirs_in, stdout=theirs_out)
        os.close(theirs_in)
        os.close(theirs_out)
        self._unread, self._ids, self._session = b"", count(1), {}
        self.problems, self.requests = [], []
        target = self.send("Target.createTarget", url="about:blank")
        self._session = self.send("Target.attachToTarget", flatten=True, **target)
        for domain in ("Runtime", "Log", "Network", "Page"):
            self.send(f"{domain}.enable")
        self.resize(width, height)

    def close(self):
        os.write(self._out, json.dumps({"id": 0, "method": "Browser.close"}).encode() + b"\0")
        try:
            self._process.wait(_SECONDS)
        finally:
            self._process.kill()
            os.close(self._in)
            os.close(self._out)

    def resize(self, width, height, scale=1):
        size = {"width": width, "height": height, "deviceScaleFactor": scale}
        self.send("Emulation.setDeviceMetricsOverride", mobile=False, **size)

    def open(self, url):
        self.send("Page.navigate", url="about:blank")
        self.send("Page.navigate", url=url)
        self.wait_for(SHOWN)

    def reload(self):
        self.run("document.querySelector('main').remove()")
        self.send("Page.reload")
        self.wait_for(SHOWN)

    def follow(self, script):
        """Runs what changes the address, such as history.back(), and waits for the new view."""
        self.run(f"new Promise(done => {{ addEventListener('hashchange', done, {{once: true}}); {script} }})")
        self.wait_for(SHOWN)

    def run(self, script):
        result = self.send("Runtime.evaluate", expression=script, awaitPromise=True, returnByValue=True)
        assert "exceptionDetails" not in result, result
        return result["result"].get("value")

    def wait_for(self, selector):
        found = f"document.querySelector({json.dumps(selector)})"
        self.run(f"new Promise(function look(done) {{ {found} ? done() : setTimeout(look, 5, done) }})")

    def texts(self, selector):
        return self.run(
            f"[...document.querySelectorAll({json.dumps(selector)})].map(each => each.textContent)"
        )

    def click(self, selector, text=""):
        """The first that has the text. It takes the focus, as under a mouse."""
        every = f"[...document.querySelectorAll({json.dumps(selector)})]"
        self.run(f"var clicked = {every}.find(each => each.textContent.includes({json.dumps(text)}))")
        click = "clicked.focus(); clicked.dispatchEvent(new MouseEvent('click', {bubbles: true}))"
        (self.follow if self.run("clicked.matches('a')") else self.run)(click)
        self.wait_for(SHOWN)

    def press(self, key, code):
        for kind in ("keyDown", "keyUp"):
            text = {"text": "\r"} if (key, kind) == ("Enter", "keyDown") else {}
            self.send("Input.dispatchKeyEvent", type=kind, key=key, windowsVirtualKeyCode=code, **text)
        self.wait_for(SHOWN)

    def search(self, text):
        box = "document.querySelector('input')"
        self.run(f"{box}.value = {json.dumps(text)}; {box}.dispatchEvent(new Event('input'))")

    def screenshot(self, path, **options):
        path.write_bytes(base64.b64decode(self.send("Page.captureScreenshot", **options)["data"]))

    def send(self, method, **parameters):
        message = {"id": next(self._ids), "method": method, "params": parameters} | self._session
        os.write(self._out, json.dumps(message).encode() + b"\0")
        while (reply := self._receive()).get("id") != message["id"]:
            if reply.get("method") in ("Runtime.exceptionThrown", "Log.entryAdded"):
                self.problems.append(reply["params"])
            elif reply.get("method") == "Network.requestWillBeSent":
                self.requests.append(reply["params"]["request"]["url"])
        assert "error" not in reply, (reply, self.problems)
        return reply["result"]

    def _receive(self):
        while b"\0" not in self._unread:
            assert select.select([self._in], [], [], _SECONDS)[0], f"no answer: {self.problems}"
            more = os.read(self._in, 1 << 20)
            assert more, "Chromium has ended"
            self._unread += more
        message, _, self._unread = self._unread.partition(b"\0")
        return json.loads(message)
