"""A team's MLflow server on loopback, started by the real script, with a login."""

import contextlib
import os
import shutil
import signal
import socket
import stat
import subprocess
import sys
import tempfile
import threading
from pathlib import Path
from types import SimpleNamespace
from urllib.parse import quote

import psutil
import requests

from commands import wait_until

ROOT = Path(__file__).parents[2]
SERVICES = Path(sys.prefix, "services", "bin")
HAS_SERVICES = all((SERVICES / name).exists() for name in ("postgres", "weed"))
USER, PASSWORD = "admin", "hush/Hush@2718281828"
PASSWORD_MARK = "2718281828"  # is in every spelling of it
PATH = f"{Path(sys.executable).parent}{os.pathsep}{os.environ['PATH']}"
_SERVER = "tunery server"


def address(port):
    return f"http://{USER}:{quote(PASSWORD, safe='')}@127.0.0.1:{port}"


def free_ports(count):
    with contextlib.ExitStack() as stack:
        return [stack.enter_context(socket.create_server(("127.0.0.1", 0))).getsockname()[1] for _ in range(count)]


@contextlib.contextmanager
def running(command, log, **options):
    """A process that is killed afterwards, with all that it has started."""
    with log.open("ab") as output:
        arguments = list(map(str, command))
        process = subprocess.Popen(arguments, stdout=output, stderr=output, start_new_session=True, **options)
    process.log = log
    try:
        yield process
    finally:
        kill(process)


def family_of(process):
    with contextlib.suppress(psutil.NoSuchProcess):
        return [psutil.Process(process.pid), *psutil.Process(process.pid).children(recursive=True)]
    return []


def kill(process):
    if process.returncode is None:
        members = family_of(process)
        with contextlib.suppress(ProcessLookupError):
            os.killpg(process.pid, signal.SIGKILL)
        for member in members:
            with contextlib.suppress(psutil.NoSuchProcess):
                member.kill()
        process.wait()


def listening_hosts(process):
    hosts = set()
    for member in family_of(process):
        with contextlib.suppress(psutil.NoSuchProcess):
            hosts |= {it.laddr.ip for it in member.net_connections() if it.status == psutil.CONN_LISTEN}
    return {host.removeprefix("::ffff:") for host in hosts}


def wait_for(process, is_ready):
    def check():
        assert process.poll() is None, process.log.read_text()
        with contextlib.suppress(requests.ConnectionError):
            return is_ready()

    return wait_until(check)


def team_server(config):
    """One for the whole test run. Without `make services`, SQLite and a folder stand in for PostgreSQL and S3."""
    if _SERVER not in config.stash:
        stack = contextlib.ExitStack()
        config.add_cleanup(stack.close)
        config.stash[_SERVER] = _start(stack)
    return config.stash[_SERVER]


def _start(stack):
    folder = Path(stack.enter_context(tempfile.TemporaryDirectory(prefix="tunery-server-")))
    folder.chmod(0o755)
    server = SimpleNamespace(folder=folder, processes=[])
    settings = {
        "MLFLOW_BACKEND_STORE_URI": f"sqlite:///{folder}/mlflow.db",
        "MLFLOW_ARTIFACTS_DESTINATION": str(folder / "artifacts"),
    }
    if HAS_SERVICES:
        settings = _start_s3(stack, server) | _start_postgres(stack, server)
    (port,) = free_ports(1)
    settings |= {"MLFLOW_PORT": str(port), "MLFLOW_WORKERS": "1", "PATH": PATH, "TMPDIR": str(folder)}
    settings |= {"MLFLOW_AUTH_ADMIN_PASSWORD": PASSWORD, "MLFLOW_FLASK_SERVER_SECRET_KEY": "for tests"}
    script = running([ROOT / "mlflow/start.sh"], folder / "mlflow.log", cwd=folder, env=os.environ | settings)
    server.processes.append(process := stack.enter_context(script))
    server.port, server.url = port, f"http://127.0.0.1:{port}"
    wait_for(process, lambda: requests.get(f"{server.url}/health").ok)
    if HAS_SERVICES:
        server.s3.create_bucket(Bucket="mlflow")
    return server


def _start_postgres(stack, server):
    (data := server.folder / "postgres").mkdir()
    (secret := server.folder / "secret").write_text(PASSWORD)
    user, prefix = {"cwd": data}, []
    if os.geteuid() == 0:  # PostgreSQL refuses to run as root
        if all(folder.stat().st_mode & stat.S_IXOTH for folder in SERVICES.parents):
            user["user"] = "nobody"
            shutil.chown(data, "nobody")
        else:  # only root can reach the programs
            prefix = ["unshare", "--user"]
    create = [SERVICES / "initdb", data, "--username=mlflow", f"--pwfile={secret}", "--auth=scram-sha-256", "--no-sync"]
    subprocess.run([*prefix, *create, "--encoding=UTF8"], check=True, capture_output=True, **user)
    (port,) = free_ports(1)
    options = ["-h", "127.0.0.1", "-p", port, "-k", "", "-F", "-c", "dynamic_shared_memory_type=mmap"]
    process = stack.enter_context(
        running([*prefix, SERVICES / "postgres", "-D", data, *options], server.folder / "pg.log", **user)
    )
    stack.callback(lambda: (process.send_signal(signal.SIGQUIT), process.wait()))  # frees its shared memory
    server.processes.append(process)
    wait_for(process, lambda: "ready to accept" in process.log.read_text())
    server.database = f"postgresql://mlflow@127.0.0.1:{port}/postgres"
    return {"MLFLOW_BACKEND_STORE_URI": server.database, "PGPASSWORD": PASSWORD}


def _start_s3(stack, server):
    import boto3
    from botocore.config import Config

    names = [f"{part}.port{kind}" for part in ("master", "volume", "filer", "s3") for kind in ("", ".grpc")]
    ports = dict(zip(names, free_ports(len(names)), strict=True))
    keys = {"AWS_ACCESS_KEY_ID": "mlflow", "AWS_SECRET_ACCESS_KEY": PASSWORD, "AWS_EC2_METADATA_DISABLED": "true"}
    command = [SERVICES / "weed", "server", "-s3", "-ip=127.0.0.1", "-master.telemetry=false", "-s3.port.iceberg=0"]
    command += [f"-dir={server.folder}", "-master.volumeSizeLimitMB=64", "-volume.max=64", "-volume.minFreeSpace=0"]
    command += [f"-{part}.localSocket={server.folder}/{part}.sock" for part in ("filer", "s3")]
    command += [f"-{name}={port}" for name, port in ports.items()]
    weed = running(command, server.folder / "s3.log", cwd=server.folder, env=os.environ | keys)
    server.processes.append(stack.enter_context(weed))
    endpoint, patient = f"http://127.0.0.1:{ports['s3.port']}", Config(retries={"max_attempts": 8})
    server.s3 = boto3.client(
        "s3",
        "us-east-1",
        endpoint_url=endpoint,
        aws_access_key_id="mlflow",
        aws_secret_access_key=PASSWORD,
        config=patient,
    )
    return keys | {"MLFLOW_ARTIFACTS_DESTINATION": "s3://mlflow", "MLFLOW_S3_ENDPOINT_URL": endpoint}


class Relay:
    """Stands before the server and keeps every byte that is sent to it. While `stalled`, nothing is answered."""

    def __init__(self, port):
        self.target, self.sent, self.stalled, self.sockets = port, [], False, []
        self.listener = socket.create_server(("127.0.0.1", 0))
        self.port = self.listener.getsockname()[1]
        threading.Thread(target=self._accept, daemon=True).start()

    def traffic(self):
        return b"".join(b"".join(chunks) for chunks in self.sent)

    def close(self):
        for connection in [self.listener, *self.sockets]:
            with contextlib.suppress(OSError):
                connection.shutdown(socket.SHUT_RDWR)
            connection.close()

    def _accept(self):
        with contextlib.suppress(OSError):
            while True:
                self.sockets.append(client := self.listener.accept()[0])
                if not self.stalled:
                    self.sockets.append(server := socket.create_connection(("127.0.0.1", self.target)))
                    self.sent.append(chunks := [])
                    for ends in ((client, server, chunks), (server, client, [])):
                        threading.Thread(target=self._copy, args=ends, daemon=True).start()

    @staticmethod
    def _copy(source, target, kept):
        with contextlib.suppress(OSError):
            target.setsockopt(socket.IPPROTO_TCP, socket.TCP_NODELAY, 1)
            while chunk := source.recv(2**16):
                kept.append(chunk)
                target.sendall(chunk)
            target.shutdown(socket.SHUT_WR)
