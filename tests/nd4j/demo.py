"""Runs one ND4J job with and without the agent, and shows its memory over time."""

import argparse
import math
from dataclasses import dataclass
from html import escape
from pathlib import Path

from jvm import Jvm, Progress

STEPS, EVERY, ROWS = 8000, 100, 16
MIB = 1 << 20
BAR = 30  # Characters.
LEFT, TOP, WIDTH, HEIGHT = 80, 50, 620, 220  # Of the plot, in pixels.


@dataclass(frozen=True)
class Run:
    name: str
    progress: list[Progress]
    ending: str


def run(name: str, launcher: list[str]) -> Run:
    print(f"Running {name}...", flush=True)
    options = ["-Xmx256m", f"-Devery={EVERY}"]
    # With no daemon to find, `shapecache run` starts a temporary one.
    variables = {"SHAPECACHE_RUNTIME_DIR": "/nonexistent"}
    with Jvm(f"knn:{STEPS}", options=options, launcher=launcher, variables=variables) as jvm:
        progress = list(jvm.progress())
        failed = jvm.finish() != 0
    if not progress or (failed and "OutOfMemoryError" not in jvm.output):
        raise SystemExit(f"The job failed:\n{jvm.output}")
    print(*(line for line in jvm.lines if line.startswith("shapecache: ")), sep="", end="")
    return Run(name, progress, "OutOfMemoryError" if failed else "finished")


def cell(job: Run, step: int, most: int) -> str:
    """What became of the job in the row that ends at this step."""
    for progress in job.progress:
        if progress.step == step:
            bar = "#" * round(BAR * progress.resident_bytes / most)
            return f"{progress.resident_bytes // MIB:>5,} MiB {bar}"
    return f"{'':10}{job.ending}" if step - job.progress[-1].step <= STEPS // ROWS else ""


def as_text(runs: list[Run], most: int) -> str:
    rows = [("Query", *(job.name for job in runs))]
    for step in range(STEPS // ROWS, STEPS + 1, STEPS // ROWS):
        rows.append((f"{step:,}", *(cell(job, step, most) for job in runs)))
    return "\n".join(f"{a:>5}  {b:{BAR + 12}}{c}".rstrip() for a, b, c in rows)


def as_svg(runs: list[Run], most: int) -> str:
    tick = 256 * MIB
    top = math.ceil(most / tick) * tick

    def point(step: int, size: int) -> tuple[int, int]:
        return LEFT + WIDTH * step // STEPS, TOP + HEIGHT - HEIGHT * size // top

    def label(x: int, y: int, anchor: str, words: str, colour: str = "black") -> str:
        place = f'x="{x}" y="{y}" text-anchor="{anchor}"'
        return f'<text {place} fill="{colour}">{escape(words)}</text>'

    title = "Resident memory of a nearest-neighbour search under -Xmx256m, by queries answered"
    width, height = LEFT + WIDTH + 30, TOP + HEIGHT + 35
    parts = [
        f'<svg xmlns="http://www.w3.org/2000/svg" viewBox="0 0 {width} {height}" width="{width}"'
        ' font-family="sans-serif" font-size="13">',
        f'<rect width="{width}" height="{height}" fill="white"/>',
        label(width // 2, 22, "middle", title),
    ]
    for size in range(0, top + 1, tick):
        x, y = point(0, size)
        parts.append(f'<line x1="{x}" x2="{x + WIDTH}" y1="{y}" y2="{y}" stroke="#ddd"/>')
        parts.append(label(x - 8, y + 4, "end", f"{size // MIB:,} MiB"))
    for step in range(0, STEPS + 1, STEPS // 4):
        x, y = point(step, 0)
        parts.append(label(x, y + 20, "middle", f"{step:,}"))
    for job, colour in zip(runs, ("#c2571a", "#2b6cb0"), strict=True):
        points = [point(progress.step, progress.resident_bytes) for progress in job.progress]
        path = " ".join(f"{x},{y}" for x, y in points)
        parts.append(f'<polyline points="{path}" fill="none" stroke="{colour}" stroke-width="2"/>')
        x, y = points[-1]
        anchor = "end" if x > LEFT + WIDTH // 2 else "start"
        parts.append(label(x, y - 10, anchor, f"{job.name}: {job.ending}", colour))
    return "\n".join([*parts, "</svg>\n"])


def main() -> None:
    parser = argparse.ArgumentParser(prog="./dev demo-nd4j", description=__doc__)
    parser.add_argument("programs", type=Path, help=argparse.SUPPRESS)
    parser.add_argument("--chart", type=Path, help="also write the chart to this SVG file")
    arguments = parser.parse_args()

    print(f"A nearest-neighbour search answers {STEPS:,} queries while its index grows.")
    cli = str(arguments.programs.resolve() / "shapecache")
    runs = [run("stock ND4J", []), run("with shapecache", [cli, "run", "--"])]
    most = max(progress.resident_bytes for job in runs for progress in job.progress)
    print(f"\nResident memory under -Xmx256m\n{as_text(runs, most)}")
    if arguments.chart:
        arguments.chart.write_text(as_svg(runs, most))


if __name__ == "__main__":
    main()
