"""KafkaIO against a real broker."""

import contextlib
import os
import random
import subprocess
import time
from collections import Counter

import apache_beam as beam
import jobs
import pytest
from apache_beam.io.kafka import ReadFromKafka
from kafka_broker import MODULE, PARTITIONS, Broker
from servers import ROOT, program

import streambox

pytestmark = [pytest.mark.full, pytest.mark.timeout(600)]

KILLS = 4
BATCH = 600


@pytest.fixture(scope="module")
def broker(tmp_path_factory):
    broker = Broker(tmp_path_factory.mktemp("broker"))
    try:
        broker.start()
        yield broker
    finally:
        broker.kill()


class Events:
    """A topic of numbered records, 100 to a second of event time."""

    def __init__(self, broker, topic):
        self.topic = topic
        self.sent = []
        self._broker = broker
        self._random = random.Random(1)

    def send(self):
        """Sends the next BATCH records, and returns their values."""
        batch = [
            (n % PARTITIONS, 1_700_000_000_000 + 10 * n, self._random.choice("abcdefg"), str(n))
            for n in range(len(self.sent), len(self.sent) + BATCH)
        ]
        self._broker.send(self.topic, batch)
        self.sent += batch
        return {value for *_, value in batch}

    def counts(self):
        counts = Counter((millis // 1000 * 1000, key) for _, millis, key, _ in self.sent)
        return sorted(f"{start} {key} {count}" for (start, key), count in counts.items())


@contextlib.contextmanager
def java_job(*flags):
    """Runs CountAndCopy.java, and kills it when the context ends.

    That job counts a topic's keys by the second into files, and copies it to another topic.
    """
    jars = [ROOT / "dist/lib/*", MODULE / "target/dependency/*", MODULE / "target/kafka-job.jar"]
    command = [
        "java",
        "-XX:TieredStopAtLevel=1",
        "-Dorg.slf4j.simpleLogger.defaultLogLevel=warn",
        f"-Djava.io.tmpdir={os.environ['STREAMBOX_JOBS_DIR']}",
        "-cp",
        os.pathsep.join(map(str, jars)),
        "io.streambox.tests.kafka.CountAndCopy",
        "--runner=StreamBoxRunner",
        *flags,
    ]
    with subprocess.Popen(command, stdout=subprocess.PIPE, text=True) as job:
        try:
            yield job
        finally:
            job.kill()


def lines_in(folder):
    return sorted(line for file in folder.glob("part*") for line in file.read_text().splitlines())


@pytest.mark.parametrize("reader", ["use_deprecated_read", "use_sdf_read"])
def test_kills_and_a_broker_restart_lose_and_repeat_no_count(
    broker, reader, tmp_path, monkeypatch, capfd
):
    # Killed jobs leave their control sockets and temporary files behind, so those go in here.
    (tmp_path / "jobs").mkdir(mode=0o700)
    monkeypatch.setenv("STREAMBOX_JOBS_DIR", str(tmp_path / "jobs"))
    events, copies, counts = Events(broker, reader), f"{reader}_copies", tmp_path / "counts"
    flags = [
        f"--broker={broker.address}",
        f"--topic={events.topic}",
        f"--copyTo={copies}",
        f"--output={counts}/part",
        f"--experiments={reader}",
        f"--streamboxCheckpointDir={tmp_path / 'checkpoints'}",
        "--checkpointingInterval=200",
    ]
    kill_delays = random.Random(2)
    events.send()
    for kill in range(KILLS):
        with java_job(*flags, f"--parallelism={1 + kill % 3}"):
            broker.await_values(copies, events.send())
            jobs.until(lambda: lines_in(counts) and any(tmp_path.glob("checkpoints/manifest-*")))
            if kill == 1:
                events.send()
                broker.kill()
                broker.start()
                broker.await_values(copies, events.send())
            events.send()
            time.sleep(kill_delays.uniform(0, 0.3))

    with java_job(*flags) as job:
        broker.await_values(copies, events.send())
        subprocess.run([program("streambox"), "drain", tmp_path / "checkpoints"], check=True)
        assert job.stdout.read() == "DONE\n"

    assert lines_in(counts) == events.counts()
    values = {value for *_, value in events.sent}
    assert broker.await_values(copies, values) == values
    assert capfd.readouterr().err.count("Resuming from the checkpoint") >= KILLS


def test_python_reads_a_topic_and_emits_while_it_runs(broker, tmp_path):
    def record(pair):
        (tmp_path / pair[1].decode()).write_bytes(pair[0])

    events = Events(broker, "for_python")
    events.send()
    jars = (MODULE / "target" / "dependency").glob("*.jar")
    pipeline = jobs.pipeline("--streaming")
    _ = (
        pipeline
        | ReadFromKafka(
            {"bootstrap.servers": broker.address, "auto.offset.reset": "earliest"},
            [events.topic],
            expansion_service=streambox.expansion_service(jars),
        )
        | beam.Map(record)
    )
    result = pipeline.run()
    try:
        jobs.until(lambda: len(os.listdir(tmp_path)) == BATCH)
        events.send()
        jobs.until(lambda: len(os.listdir(tmp_path)) == 2 * BATCH)
        assert result.state == "RUNNING"
    finally:
        result.cancel()

    seen = {file.name: file.read_text() for file in tmp_path.iterdir()}
    assert seen == {value: key for *_, key, value in events.sent}
