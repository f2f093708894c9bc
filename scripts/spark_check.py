"""Runs examples/spark on a Spark cluster of two workers on loopback, and kills one in the middle of a task.

The records must be those of a single run. It needs Linux and Java: python -m scripts.spark_check THOLE
"""

import contextlib
import os
import re
import shutil
import signal
import socket
import subprocess
import sys
import tempfile
import time
from collections.abc import Callable, Iterator
from pathlib import Path

import pyspark

from examples.spark import thole_spark

LOOPBACK = "127.0.0.1"
SPARK = Path(pyspark.__file__).parent
DIGITS = Path("examples/digits").resolve()
ODD_NAMES = [b"plain", "手写 digit".encode(), b"quote'\"$(x)", b"tab\tand\rreturn", b"latin-1 \xe9", b"*,{a}"]
SETTINGS = {
    "spark.ui.enabled": "false",
    "spark.master.rest.enabled": "false",
    "spark.driver.host": LOOPBACK,
    "spark.driver.bindAddress": LOOPBACK,
    "spark.executor.memory": "512m",
}

# Stands before Thole. The doomed worker finishes one task and hangs in its second, and the other waits for that.
GATE = """
cd "$CHECK_FOLDER"
if [ "$CHECK_WORKER" = survivor ]; then
  until [ -e hanging ]; do sleep 0.1; done
elif ! mkdir first-task 2>/dev/null; then
  "$@" | head -n 3
  touch hanging
  sleep 600
fi
exec "$@"
"""


def make_pictures(folder: Path) -> Path:
    """Returns a list of pictures with odd names, among them some that are bad or missing."""
    folder.mkdir()
    paths = [folder / os.fsdecode(b"%d %s.png" % (i, ODD_NAMES[i % len(ODD_NAMES)])) for i in range(200)]
    for i, path in enumerate(paths):
        if i % 37 == 5:
            path.write_text("not a picture")
        elif i % 37 != 6:
            shutil.copy(DIGITS / "pictures" / f"{i % 10}.png", path)
    listing = folder / "paths.txt"
    listing.write_bytes(b"\xef\xbb\xbf" + b"\r\n\r\n".join(map(bytes, paths)))
    return listing


def kill_session(leader: subprocess.Popen[bytes]) -> None:
    """Kills a process that was started here with all its descendants, as the loss of a machine would."""
    if leader.returncode is not None:
        return  # Its number may be another's by now.
    os.killpg(leader.pid, signal.SIGKILL)
    for process in Path("/proc").glob("[0-9]*"):  # Spark's Python workers have a group of their own.
        with contextlib.suppress(ProcessLookupError):
            if os.getsid(int(process.name)) == leader.pid:
                os.kill(int(process.name), signal.SIGKILL)
    leader.wait()


@contextlib.contextmanager
def running(folder: Path, name: str, program: str, *arguments: object) -> Iterator[subprocess.Popen[bytes]]:
    environment = os.environ | {
        "SPARK_HOME": str(SPARK),
        "SPARK_CONF_DIR": str(folder),
        "SPARK_LOCAL_IP": LOOPBACK,
        "SPARK_LOCAL_HOSTNAME": LOOPBACK,
        "SPARK_LOCAL_DIRS": str(folder / f"{name}-scratch"),
        "PYSPARK_PYTHON": sys.executable,
        "CHECK_FOLDER": str(folder),
        "CHECK_WORKER": name,
    }
    command = [str(SPARK / "bin" / program), *map(str, arguments)]
    log = folder / f"{name}.log"
    with log.open("wb") as out:
        process = subprocess.Popen(command, env=environment, stdout=out, stderr=out, start_new_session=True)
    try:
        yield process
    except BaseException:
        print(f"The end of {log.name}:\n{log.read_text(errors='replace')[-3000:]}", file=sys.stderr)
        raise
    finally:
        kill_session(process)


def wait_until(condition: Callable[[], bool], process: subprocess.Popen[bytes]) -> None:
    deadline = time.monotonic() + 600
    while not condition():
        assert process.poll() is None and time.monotonic() < deadline, "Spark ended early, or hangs"
        time.sleep(0.1)


def free_port() -> int:
    with socket.create_server((LOOPBACK, 0)) as listener:
        return int(listener.getsockname()[1])


def run_on_cluster(folder: Path, listing: Path, command: list[str]) -> bytes:
    (folder / "spark-defaults.conf").write_text("".join(f"{key} {value}\n" for key, value in SETTINGS.items()))
    port = free_port()
    address = f"spark://{LOOPBACK}:{port}"
    with contextlib.ExitStack() as cluster:

        def daemon(name: str, kind: str, *arguments: object) -> subprocess.Popen[bytes]:
            # Its status page cannot be turned off, and is bound to loopback.
            words = [f"org.apache.spark.deploy.{kind}", "--host", LOOPBACK, "--webui-port", 0, *arguments]
            return cluster.enter_context(running(folder, name, "spark-class", *words))

        master = daemon("master", "master.Master", "--port", port)
        wait_until(lambda: b"ALIVE" in (folder / "master.log").read_bytes(), master)
        workers = {
            name: daemon(name, "worker.Worker", "--cores", 1, "--memory", "512m", "--work-dir", folder / name, address)
            for name in ("survivor", "doomed")
        }
        job = [thole_spark.__file__, "--files-per-task", 25, listing, folder / "records", "--", "sh", "-c", GATE, "sh"]
        driver = cluster.enter_context(running(folder, "driver", "spark-submit", "--master", address, *job, *command))
        wait_until((folder / "hanging").exists, driver)
        kill_session(workers["doomed"])
        assert driver.wait(600) == 0, "the job failed"
        assert re.search(rb"Finished task \d+\.1 ", (folder / "driver.log").read_bytes()), "no task had a second try"
    return b"".join(part.read_bytes() for part in sorted((folder / "records").glob("part-*")))


def check_that_crashes_fail_a_task(listing: Path, command: list[str]) -> None:
    for broken in (
        [*command[:-1], "no-such-model"],
        ["sh", "-c", '"$@" | head -c 1000; exit 1', "sh", *command],
        ["sh", "-c", '"$@"; kill -9 $$', "sh", *command],
    ):
        with contextlib.suppress(RuntimeError):
            list(thole_spark.pipe(broken, thole_spark.read_paths(listing)))
            raise AssertionError(f"{broken} passed for a whole partition")


def main() -> None:
    command = [str(Path(sys.argv[1]).resolve()), "classify", str(DIGITS / "model")]
    with tempfile.TemporaryDirectory() as temporary:
        folder = Path(temporary)
        listing = make_pictures(folder / "pictures")
        single = subprocess.run([*command, "--json", "-"], input=listing.read_bytes(), capture_output=True)
        records, errors = single.stdout.count(b"\n"), single.stdout.count(b'"error":')
        assert (single.returncode, records, errors) == (1, 200, 12), single.stderr
        check_that_crashes_fail_a_task(listing, command)
        assert run_on_cluster(folder, listing, command) == single.stdout, "the records differ from a single run's"
    print(f"Spark {pyspark.__version__} lost a worker, and gave a single run's {records} records ({errors} errors).")


if __name__ == "__main__":
    main()
