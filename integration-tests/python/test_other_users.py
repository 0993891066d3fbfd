"""Which local users may connect on loopback. StreamIOTest covers StreamIO's listeners.

``servers.tunnel`` starts a proxy, through which a test reaches a port as another user.
"""

import contextlib
import os
import re
import socket
import stat
import subprocess
import urllib.error
import urllib.request

import apache_beam as beam
import grpc
import jobs
import pytest
import servers
from apache_beam.portability import api
from apache_beam.testing.util import assert_that, equal_to

pytestmark = pytest.mark.skipif(os.geteuid() != 0, reason="only root can be two users")

# Neither user id has a name, as in many containers.
OWNER, OTHER = 54321, 54322
REFUSAL = "admits only its own user and root"
_MODULES = (
    api.beam_artifact_api_pb2,
    api.beam_expansion_api_pb2,
    api.beam_fn_api_pb2,
    api.beam_job_api_pb2,
    api.beam_provision_api_pb2,
)
METHODS = [
    f"/{service.full_name}/{method.name}"
    for module in _MODULES
    for service in module.DESCRIPTOR.services_by_name.values()
    for method in service.methods
] + [f"/streambox.proto.Worker/{name}" for name in ("Run", "Invite", "GetStatus", "Cancel")]


def port_of(address):
    return int(address.strip("/").rpartition(":")[2])


def listening_ports(*processes):
    table = subprocess.run(["ss", "-Hltnp"], check=True, capture_output=True, text=True).stdout
    return [
        port_of(line.split()[3])
        for line in table.splitlines()
        if any(f"pid={process.pid}," in line for process in processes)
    ]


def protocol_at(address):
    """Tells a listener's protocol by the first byte of its answer to an HTTP request."""
    with socket.create_connection(("127.0.0.1", port_of(address))) as connection:
        connection.sendall(b"GET / HTTP/1.0\r\n\r\n")
        greeting = connection.recv(1)
    return {b"H": "http", b"\xff": "zeromq"}.get(greeting, "grpc")


def grpc_answers(address):
    """The answer to a call of each gRPC method that the address serves, by service and method."""
    answers = {}
    with grpc.insecure_channel(address) as channel:
        for method in METHODS:
            try:
                answers[method] = str(list(channel.stream_stream(method)(iter([b""]), timeout=30)))
            except grpc.RpcError as error:
                if error.code() != grpc.StatusCode.UNIMPLEMENTED:
                    answers[method] = error.details()
    return answers


def page_answer(address, path, body=None):
    try:
        with urllib.request.build_opener(urllib.request.ProxyHandler({})).open(
            f"http://{address}{path}", body
        ) as answer:
            return answer.read().decode()
    except urllib.error.HTTPError as refusal:
        with refusal:
            return refusal.read().decode()


def answers_at(address):
    protocol = protocol_at(address)
    if protocol == "grpc":
        return grpc_answers(address)
    if protocol == "http":
        return {
            "/page": page_answer(address, "/"),
            "/metrics": page_answer(address, "/metrics"),
            "/savepoint": page_answer(address, "/api/jobs/1/savepoint", b"{}"),
        }
    # Any other listener is a worker's data port, which speaks the same protocol as a sender.
    sender = [servers.program("streambox-send"), f"tcp://{address}", "--format=csv"]
    return {"/data": subprocess.run(sender, input="", capture_output=True, text=True).stderr}


def test_every_listener_refuses_another_user(tmp_path):
    flags = "--streamboxUiPort=0", "--expansion-port=0", f"--artifacts-dir={tmp_path}"
    with servers.worker() as worker, servers.job_server(*flags) as server:
        job = jobs.start_endless(
            f"--job_endpoint={server.address}",
            f"--streambox_worker={worker.address}",
            "--streambox_transport=tcp",
        )
        answers = {}
        for port in listening_ports(worker, server):
            with servers.tunnel(OTHER, port) as tunnel:
                found = answers_at(tunnel.address)
            assert found, f"nothing answered at {port}"
            answers |= {(port, asked): answer for asked, answer in found.items()}

        assert {asked: text for asked, text in answers.items() if REFUSAL not in text} == {}
        # Each of these services was among those asked, so the check above covers them all.
        assert {re.search(r"(\w+)(/\w+)?$", asked)[1] for _, asked in answers} >= {
            *("JobService", "ArtifactStagingService", "ExpansionService", "Worker", "data"),
            *("BeamFnControl", "BeamFnData", "BeamFnState", "BeamFnLogging", "ProvisionService"),
            *("ArtifactRetrievalService", "page"),
        }
        assert {stat.S_IMODE(staged.stat().st_mode) for staged in tmp_path.iterdir()} == {0o700}
        assert job.state == "RUNNING"
        job.cancel()


@pytest.mark.full
@pytest.mark.parametrize(
    ("user", "worker_flags", "server_flags"),
    [(OWNER, [], []), (OTHER, ["--allow-other-users"], ["--streamboxAllowOtherUsers"])],
)
def test_its_own_user_gets_in_and_others_by_a_flag(user, worker_flags, server_flags):
    as_owner = servers.as_user(OWNER)
    with contextlib.ExitStack() as running:
        worker = running.enter_context(servers.worker(*worker_flags, prefix=as_owner))
        server = running.enter_context(
            servers.job_server("--streamboxUiPort=0", *server_flags, prefix=as_owner)
        )
        to_worker, to_server, to_page = (
            running.enter_context(servers.tunnel(user, port_of(address))).address
            for address in (worker.address, server.address, server.page)
        )

        with jobs.stock_pipeline(to_server, f"--streambox_worker={to_worker}") as p:
            assert_that(p | beam.Create([1]), equal_to([1]))
        assert "DONE" in page_answer(to_page, "/api/jobs")
