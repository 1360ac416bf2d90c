"""A real InfluxDB on loopback, which a test can stop and start again."""

import base64
import itertools
import json
import subprocess
import time
import urllib.parse
import urllib.request

from tests.support import free_port, program

_CONFIG = """
reporting-enabled = false
bind-address = "127.0.0.1:{backup_port}"
[meta]
dir = '{folder}/meta'
[data]
dir = '{folder}/data'
wal-dir = '{folder}/wal'
query-log-enabled = false
[monitor]
store-enabled = false
[subscriber]
enabled = false
[http]
bind-address = "127.0.0.1:{port}"
log-enabled = false
{http}
"""


class Influxd:
    """A context manager. `http` holds further lines for the [http] table, such as `max-row-limit = 5`.

    With `login`, a (name, password) pair, that user is the administrator and every request needs a login.
    """

    def __init__(self, folder, *, http="", login=None):
        self._program = program("influxd")
        folder.mkdir(parents=True, exist_ok=True)
        port = free_port()
        self.url = f"http://127.0.0.1:{port}"
        self._login, self._process, self._numbers = login, None, itertools.count(1)
        self._config = folder / "influxd.conf"
        http += "\nauth-enabled = true" if login else ""
        self._config.write_text(_CONFIG.format(folder=folder, port=port, backup_port=free_port(), http=http))

    def __enter__(self):
        self.start()
        if self._login:
            self.query("CREATE USER {} WITH PASSWORD '{}' WITH ALL PRIVILEGES".format(*self._login))
        return self

    def __exit__(self, *_):
        self.stop()

    def start(self):
        with self._config.with_name("influxd.log").open("ab") as log:
            self._process = subprocess.Popen(
                [self._program, "run", "-config", self._config], stdout=log, stderr=log
            )
        deadline = time.monotonic() + 90
        while self._process.poll() is None and time.monotonic() < deadline:
            try:
                return urllib.request.urlopen(f"{self.url}/ping", timeout=5).close()
            except OSError:
                time.sleep(0.05)
        self.stop()
        raise RuntimeError(f"influxd did not start; see the log beside {self._config}")

    def stop(self):
        """As by kill -9. InfluxDB keeps what it has confirmed."""
        if self._process:
            self._process.kill()
            self._process.wait()

    def database(self, name=None):
        """Makes a new database, and returns its name."""
        name = name or f"test{next(self._numbers)}"
        self.query(f'CREATE DATABASE "{name}"')
        return name

    def query(self, text, database=""):
        """The rows as dicts, tags included, with times in nanoseconds."""
        form = urllib.parse.urlencode({"q": text, "db": database, "epoch": "ns"}).encode()
        (result,) = json.loads(self._post("/query", form))["results"]
        assert "error" not in result, result
        return [
            dict(zip(series["columns"], row, strict=True)) | series.get("tags", {})
            for series in result.get("series", [])
            for row in series.get("values", [])
        ]

    def write(self, lines, database):
        self._post(f"/write?db={database}", lines.encode())

    def _post(self, path, body):
        request = urllib.request.Request(self.url + path, body)
        if self._login:
            request.add_header(
                "Authorization", "Basic " + base64.b64encode(":".join(self._login).encode()).decode()
            )
        with urllib.request.urlopen(request, timeout=120) as reply:
            return reply.read()
