"""Turns the sorting figures of kpa_bench into a JSON table, in the form that charts.py draws.

The target is that the engine sorts at least as fast as vqsort, the Highway library's quicksort.
"""

import argparse
import json
import statistics
from collections import defaultdict
from pathlib import Path
from typing import Any

SIZES = (16_384, 262_144, 10_000_000)


def spread(rates: list[float]) -> dict[str, float]:
    return {"median": statistics.median(rates), "min": min(rates), "max": max(rates)}


def tabulate(report: dict[str, Any]) -> dict[str, Any]:
    """Builds the table from Google Benchmark's JSON report."""
    rates: dict[str, dict[int, list[float]]] = defaultdict(lambda: defaultdict(list))
    for run in sorted(report["benchmarks"], key=lambda each: each["family_index"]):
        if run.get("error_occurred"):
            raise SystemExit(f"error: {run['name']}: {run['error_message']}")
        if run["run_type"] == "iteration":
            # A name has the form "sort/vqsort/size:16384/keys:0".
            _, sort, size, _ = run["run_name"].split("/")
            rates[sort][int(size.removeprefix("size:"))].append(run["items_per_second"] / 1e6)
    # The report has a sort for each instruction set, and the engine uses the one listed last.
    ours = list(rates)[-1]
    ratios = {
        size: statistics.median(rates[ours][size]) / statistics.median(rates["vqsort"][size])
        for size in SIZES
    }
    return {
        "title": "Sorting key-pointer pairs on one core, in M pairs/s",
        "columns": ["pairs", *rates],
        "rows": [[f"{size:,}", *(spread(each[size]) for each in rates.values())] for size in SIZES],
        "targets": [
            {
                "measure": f"{size:,} pairs, {ours} against vqsort",
                "value": ratio,
                "bound": "at least 1",
                "verdict": "MET" if ratio >= 1 else "MISSED",
            }
            for size, ratio in ratios.items()
        ],
        "chart": {"unit": "M pairs/s", "columns": list(rates), "isCurves": False},
    }


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("report", type=Path, help="what --benchmark_out wrote")
    report = parser.parse_args().report
    table = tabulate(json.loads(report.read_text(encoding="utf-8")))
    report.with_suffix(".json").write_text(json.dumps(table, indent=2), encoding="utf-8")
    for target in table["targets"]:
        print("{measure}: {value:.2f}, target {bound}  {verdict}".format(**target))


if __name__ == "__main__":
    main()
