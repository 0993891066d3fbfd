"""A job server that belongs to this process."""

import contextlib
import os
import re
import shlex
import subprocess
import threading
from concurrent.futures import Future
from pathlib import Path

import grpc

from streambox import _java
from streambox._class_archive import ClassArchive
from streambox._forks import close_in_forks

_JAR = Path(__file__).parent / "jars" / "streambox-job-server.jar"
_READY = re.compile(r"streambox-job-server is listening on (\S+)")
# For Python pipelines the server only passes bytes along, so a quick start is worth more than the
# JVM's optimising JIT compiler.
_JVM_OPTIONS = (
    "-XX:TieredStopAtLevel=1",
    # Most methods that reach the usual thresholds are run only while the server starts.
    "-XX:CompileThresholdScaling=5",
    "-XX:+UseSerialGC",
    "-Dorg.slf4j.simpleLogger.defaultLogLevel=warn",
)
# These two log why a job failed, which the program is told and reports itself.
_NO_FAILURE_LOGS = (
    "-Dorg.slf4j.simpleLogger.log.io.streambox.beam.internal.job.FailureLog=off",
    "-Dorg.slf4j.simpleLogger.log.org.apache.beam.runners.jobsubmission.JobInvocation=off",
)
# These describe each expansion and each query's plan. A failed expansion is raised in the program.
_NO_EXPANSION_LOGS = (
    "-Dorg.slf4j.simpleLogger.log.org.apache.beam.sdk.expansion.service.ExpansionService=error",
    "-Dorg.slf4j.simpleLogger.log.org.apache.beam.sdk.extensions.sql=warn",
)
# Netty wants a hardware address only to name its channels, and warns if the machine has none.
_MACHINE_ID = "-Dorg.apache.beam.vendor.grpc.v1p69p0.io.netty.machineId=02:00:00:00:00:00"
_MAX_STOPPING_SECONDS = 30


class PrivateJobServer:
    """Owns a job server's process. The constructor does not wait for the server to listen.

    The server exits when its standard input closes, so it cannot outlive this process.
    """

    def __init__(self, jars: tuple[str, ...]) -> None:
        for jar in jars:
            if not os.path.isfile(jar):
                raise FileNotFoundError(f"There is no jar at {jar}")
        self._java = _java.find()
        self._class_archive = ClassArchive(self._java, _JAR)
        # The server starts other JVMs, to expand and to run Java transforms.
        for_every_jvm = [
            *_NO_FAILURE_LOGS,
            *_NO_EXPANSION_LOGS,
            _MACHINE_ID,
            *_java.access_options(self._java),
            *self._class_archive.mapping_options(),
        ]
        self._process = subprocess.Popen(
            [
                self._java,
                *_JVM_OPTIONS,
                *for_every_jvm,
                *self._class_archive.recording_options(),
                *shlex.split(os.environ.get("JAVA_OPTS", "")),
                "-jar",
                str(_JAR),
                "--job-port=0",
                "--exit-with-stdin",
                *(f"--child-jvm-option={option}" for option in for_every_jvm),
                *(f"--jar={jar}" for jar in jars),
            ],
            stdin=subprocess.PIPE,
            stdout=subprocess.PIPE,
            text=True,
            errors="replace",
            # Ctrl-C is for the user's program, which may want to cancel its job tidily.
            start_new_session=True,
        )
        # A forked child's copy of the pipe would keep the server from seeing it close.
        close_in_forks(self._process.stdin)
        self._address: Future[str] = Future()
        self._channel: grpc.Channel | None = None
        threading.Thread(target=self._read_output, name="streambox-job-server", daemon=True).start()

    def _read_output(self) -> None:
        """Reads the server's address, and then forwards whatever Java transforms print."""
        for line in self._process.stdout or ():
            ready = None if self._address.done() else _READY.match(line)
            if ready:
                self._address.set_result(ready[1])
            else:
                # The server would block if this thread stopped reading.
                with contextlib.suppress(OSError, ValueError):
                    print(line, end="")
        if self._process.stdout is not None:
            self._process.stdout.close()
        if not self._address.done():
            self._address.set_exception(RuntimeError(self._explain_exit()))

    def _explain_exit(self) -> str:
        return _java.problem_with(self._java) or (
            f"StreamBox's job server exited with status {self._process.wait()}. "
            "It has said why on standard error."
        )

    def address(self) -> str:
        return self._address.result()

    def channel(self) -> grpc.Channel:
        if self._channel is None:
            options = [("grpc.max_receive_message_length", -1), ("grpc.enable_http_proxy", 0)]
            self._channel = grpc.insecure_channel(self.address(), options)
        return self._channel

    def is_alive(self) -> bool:
        return self._process.poll() is None

    def stop(self) -> None:
        # A signal would also stop the server, but the JVM would then wait 300 ms for the thread
        # that is reading this pipe.
        if self._process.stdin is not None:
            self._process.stdin.close()
        try:
            self._process.wait(_MAX_STOPPING_SECONDS)
        except subprocess.TimeoutExpired:
            self._process.kill()
        if self._process.wait() == 0:
            self._class_archive.complete()
        else:
            self._class_archive.abandon()
