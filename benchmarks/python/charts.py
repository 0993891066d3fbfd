"""Draws each table that scripts/bench has stored as JSON, as an SVG file beside it."""

import argparse
import json
from pathlib import Path
from typing import Any

import matplotlib
from matplotlib.figure import Figure

# Past this ratio of the longest bar to the shortest, the short ones would not show.
WIDEST_LINEAR_RANGE = 20


def bars(table: dict[str, Any]) -> Figure:
    """A group of bars for each row, with whiskers from the minimum to the maximum of the rounds."""
    rows, charted = table["rows"], table["chart"]["columns"]
    figure = Figure(figsize=(8, 1.2 + 0.13 * len(rows) * (len(charted) + 1)), layout="constrained")
    axes = figure.subplots()
    height = 1 / (len(charted) + 1)
    medians = []
    for place, column in enumerate(charted):
        cells = [row[table["columns"].index(column)] for row in rows]
        medians += [cell["median"] for cell in cells]
        axes.barh(
            [row + (place - (len(charted) - 1) / 2) * height for row in range(len(rows))],
            [cell["median"] for cell in cells],
            height,
            xerr=[[abs(cell[end] - cell["median"]) for cell in cells] for end in ("min", "max")],
            label=column,
        )
    is_wide = max(medians) > WIDEST_LINEAR_RANGE * min(medians)
    axes.set_xscale("log" if is_wide else "linear")
    axes.xaxis.set_major_formatter("{x:g}")
    axes.set_xlabel(table["chart"]["unit"] + (", logarithmic" if is_wide else ""))
    axes.set_yticks(range(len(rows)), [row[0] for row in rows])
    axes.set_ylim(len(rows) - 0.5, -0.5)
    axes.set_title(table["title"])
    axes.set_axisbelow(True)
    axes.grid(axis="x", alpha=0.3)
    figure.legend(loc="outside lower center", ncols=len(charted), frameon=False)
    return figure


def curves(table: dict[str, Any]) -> Figure:
    """A curve for each row. On a logarithmic scale, equal gains have equal slopes."""
    charted = table["chart"]["columns"]
    figure = Figure(figsize=(8, 5), layout="constrained")
    axes = figure.subplots()
    axes.set_prop_cycle(color=matplotlib.color_sequences["tab20"])
    for row in table["rows"]:
        medians = [row[table["columns"].index(column)]["median"] for column in charted]
        axes.plot(charted, medians, marker="o", label=row[0])
    axes.set_yscale("log")
    axes.yaxis.set_major_formatter("{x:g}")
    axes.set_ylabel(table["chart"]["unit"] + ", logarithmic")
    axes.set_title(table["title"])
    axes.grid(alpha=0.3)
    figure.legend(loc="outside right center", frameon=False)
    return figure


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("folder", type=Path)
    # Text is not turned into outlines, and a fixed salt makes the same figures give the same file.
    matplotlib.rcParams.update({"svg.fonttype": "none", "svg.hashsalt": "streambox"})
    for path in sorted(parser.parse_args().folder.glob("*.json")):
        table = json.loads(path.read_text(encoding="utf-8"))
        if table["chart"] is not None:
            draw = curves if table["chart"]["isCurves"] else bars
            draw(table).savefig(path.with_suffix(".svg"), metadata={"Date": None})
            print(f"Charted {path.with_suffix('.svg')}")


if __name__ == "__main__":
    main()
