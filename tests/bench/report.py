"""Measures each path beside its peers, and prints the tables of docs/performance.md."""

import argparse
import re
from pathlib import Path
from statistics import median, quantiles

import chart
import measure
import nd4j
import policies
import released
import state_file
from rows import FULL_POOL, ND4J, SCAN_LIMITS_MIB, STATE_FILE, TARGETS, UNFLATTERING, Row

MIB = 1 << 20
UNITS = {"ns": ((1e6, "ms"), (1e3, "µs"), (1, "ns")), "B": ((MIB, "MiB"), (1, "B"))}


def values(samples: measure.Samples, spec: str) -> list[float]:
    name, _, field = spec.partition(" ")
    found = samples.get(name, {}).get(field or "ns", [])
    return [max(found)] if found and field.endswith("max_ns") else found


def show(numbers: list[float], unit: str) -> str:
    """The median, and half the interquartile range."""
    middle = median(numbers)
    scale, name = next((pair for pair in UNITS[unit] if middle >= pair[0]), UNITS[unit][-1])
    shown = f"{middle / scale:,.{1 if middle < 100 * scale else 0}f} {name}"
    if len(numbers) < 2:
        return shown
    low, _, high = quantiles(numbers)
    return f"{shown} ±{(high - low) / 2 / middle:.0%}"


def ratio_of(samples: measure.Samples, row: Row) -> float | None:
    ours, peer = values(samples, row.ours), values(samples, row.peer)
    return median(ours) / median(peer) if ours and peer else None


def verdict(met: bool) -> str:
    return "met" if met else "**missed**"


def print_table(header: str, lines: list[list[str]]) -> None:
    if lines:
        print(f"\n| {header} |\n|{'---|' * (header.count('|') + 1)}")
    for cells in lines:
        print(f"| {' | '.join(cells)} |")


def comparisons(samples: measure.Samples, rows: list[Row]) -> list[list[str]]:
    return [
        [
            row.path,
            show(values(samples, row.ours), row.unit),
            row.peer_name,
            show(values(samples, row.peer), row.unit),
            f"{ratio:.{row.digits}f}",
            "none"
            if row.most is None
            else f"{row.most:.{row.digits}f}, {verdict(ratio <= row.most)}",
        ]
        for row in rows
        if (ratio := ratio_of(samples, row)) is not None
    ]


def scans(samples: measure.Samples) -> list[list[str]]:
    lines = []
    for limit in SCAN_LIMITS_MIB:
        if scan := samples.get(f"scan/shapecache/{limit}"):
            hit_ratio, resident = scan["hit_ratio"][0], scan["peak_resident_bytes"][0] / MIB
            bound = limit * 1.1 + 48
            lines.append(
                [
                    f"{limit} MiB",
                    f"{scan['clients'][0]:.0f}",
                    f"{hit_ratio:.2%}",
                    f"99%, {verdict(hit_ratio >= 0.99)}",
                    f"{resident:.0f} MiB",
                    f"{bound:.0f} MiB, {verdict(resident <= bound)}",
                ]
            )
    return lines


def hit_ratios(cases: list[policies.Case]) -> list[list[str]]:
    """For each pattern, the case in which the pool does worst beside LRU and S3-FIFO."""
    lines = []
    for pattern in dict.fromkeys(case.pattern for case in cases):
        leads = sorted((c for c in cases if c.pattern == pattern), key=lambda case: case.lead)
        met = sum(case.lead >= -policies.TOLERANCE for case in leads)
        worst = leads[0]
        lines.append(
            [
                pattern,
                f"{met} of {len(leads)}, {verdict(met == len(leads))}",
                worst.name,
                *(f"{ratio:.3f}" for ratio in (worst.ours, *worst.peers.values())),
            ]
        )
    return lines


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("programs", type=Path, help="the build's bin directory")
    parser.add_argument("--filter", default="", help="a regular expression for benchmark names")
    parser.add_argument("--repetitions", type=int, default=5)
    parser.add_argument("--chart", type=Path, help="also write the ratios to this SVG file")
    arguments = parser.parse_args()

    def wanted(name: str) -> bool:
        # The ND4J jobs take half an hour, so they run only if the filter asks for them.
        if not arguments.filter:
            return not name.startswith("nd4j")
        return re.search(arguments.filter, name) is not None

    programs, repetitions = arguments.programs, arguments.repetitions
    pattern = arguments.filter or "."
    samples = measure.native_suite(programs / "shapecache_bench", pattern, repetitions)
    if wanted("released"):
        samples |= released.hits(programs, repetitions)
    if wanted("python"):
        samples |= measure.python(programs, repetitions)
    if wanted("java"):
        samples |= measure.java(programs, repetitions)
    for language in ("python", "java"):
        if wanted(f"{language}_miss"):
            samples |= measure.batches(programs, language, repetitions)
    if wanted("state_file"):
        samples |= state_file.loads(programs, repetitions)
    if wanted("pss"):
        for workers in (1, 16):
            samples |= measure.footprint(programs, workers)
    if wanted("nd4j/hit"):
        samples |= nd4j.hits(programs, repetitions)
    if wanted("nd4j/memory"):
        samples |= nd4j.memory(programs)
    for job in ("lstm", "cnn", "tiny"):
        if wanted(f"nd4j/cpu/{job}"):
            samples |= nd4j.cpu(programs, job, repetitions)
    cases = policies.cases(programs) if wanted("hit_ratio") else []

    header = "Path | shapecache | Beside | Peer | Ratio | Target"
    print_table(header, comparisons(samples, ND4J))
    print_table(header, comparisons(samples, TARGETS))
    print_table(header, comparisons(samples, FULL_POOL))
    print_table(
        f"Requests | Within 0.03 | Worst case | shapecache | {' | '.join(policies.POLICIES)}",
        hit_ratios(cases),
    )
    print_table(header, comparisons(samples, UNFLATTERING))
    print_table(header, comparisons(samples, STATE_FILE))
    print_table("Limit | Clients | Hot hit ratio | Target | Peak RSS | Target", scans(samples))
    for least in values(samples, "pss/16 break_even_workers"):
        print(f"\nThe fewest workers for which the daemon saves memory on the traces: {least:.0f}")
    targets = ND4J + TARGETS + FULL_POOL + STATE_FILE
    if absent := sorted({row.path for row in targets if ratio_of(samples, row) is None}):
        print(f"\nNot measured, or not beside every peer: {'; '.join(absent)}.")

    if arguments.chart:
        bars = [
            (f"{row.path} / {row.peer_name}", ratio, row.most)
            for row in TARGETS
            if row.most and (ratio := ratio_of(samples, row))
        ]
        arguments.chart.write_text(chart.draw(bars))


if __name__ == "__main__":
    main()
