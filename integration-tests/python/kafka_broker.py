"""A real Kafka broker on loopback, and a client of it that is not Beam's."""

import contextlib
import socket
import subprocess

import kafka
from servers import ROOT

MODULE = ROOT / "integration-tests" / "kafka"
PARTITIONS = 3


def _free_addresses():
    with socket.create_server(("127.0.0.1", 0)) as a, socket.create_server(("127.0.0.1", 0)) as b:
        return [f"127.0.0.1:{each.getsockname()[1]}" for each in (a, b)]


class Broker:
    def __init__(self, folder):
        self.address, controller = _free_addresses()
        self._command = [MODULE / "broker/run", folder, self.address, controller, str(PARTITIONS)]
        self._process = None

    def start(self):
        """Returns once the broker accepts records."""
        self._process = subprocess.Popen(self._command)
        # The broker is ready once it accepts a record, here an empty one for a topic of its own.
        while True:
            assert self._process.poll() is None, "The broker has exited"
            with contextlib.suppress(kafka.errors.KafkaError):
                return self.send("ready", [(0, 1, "", "")])

    def kill(self):
        self._process.kill()
        self._process.wait()

    def send(self, topic, records):
        """Each record is a partition, a time in milliseconds, a key and a value."""
        producer = kafka.KafkaProducer(bootstrap_servers=self.address, enable_idempotence=True)
        with contextlib.closing(producer):
            acks = [
                producer.send(topic, value.encode(), key.encode(), None, partition, millis)
                for partition, millis, key, value in records
            ]
            for ack in acks:
                ack.get()

    def await_values(self, topic, wanted):
        """Reads the topic until it has seen the wanted values, and returns all that it read."""
        consumer = kafka.KafkaConsumer(bootstrap_servers=self.address, auto_offset_reset="earliest")
        with contextlib.closing(consumer):
            consumer.assign([kafka.TopicPartition(topic, n) for n in range(PARTITIONS)])
            values = set()
            while not values.issuperset(wanted):
                for records in consumer.poll(timeout_ms=100).values():
                    values.update(record.value.decode() for record in records)
            return values
