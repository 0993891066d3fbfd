"""Usage: trivial_jobs.py COUNT FLAG...

Runs a trivial pipeline COUNT times. For each job, it prints the seconds from the making of the
pipeline to the first element's reaching user code.
"""

import sys
import tempfile
import time
from pathlib import Path

import apache_beam as beam


def _run(flags: list[str], stamp: Path) -> float:
    began = time.time()
    with beam.Pipeline(argv=flags) as pipeline:
        _ = (
            pipeline
            | beam.Create([1, 2, 3])
            | "Time" >> beam.Map(lambda _: time.time())
            | beam.CombineGlobally(min).without_defaults()
            | "Write" >> beam.Map(lambda first: stamp.write_text(str(first)))
        )
    return float(stamp.read_text()) - began


def main() -> None:
    with tempfile.TemporaryDirectory() as folder:
        for job in range(int(sys.argv[1])):
            print(f"started after {_run(sys.argv[2:], Path(folder, str(job)))}")


if __name__ == "__main__":
    main()
