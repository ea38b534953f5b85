"""The comparisons that the report makes, and their targets."""

from dataclasses import dataclass


@dataclass(frozen=True)
class Row:
    """Two measurements, each "NAME" or "NAME FIELD"; the default field is nanoseconds."""

    path: str
    ours: str
    peer_name: str
    peer: str
    most: float | None = None  # The target for ours / peer.
    unit: str = "ns"
    digits: int = 2  # Of the ratio and its target.


def versus(path: str, workload: str, peer: str, most: float | None, suffix: str = "") -> Row:
    name = {"absl": "absl map", "tbb": "tbb map", "socket": "bare socket", "redis": "Redis SET NX"}
    ours = f"{workload}/shapecache{suffix}"
    return Row(path, ours, name.get(peer, peer), f"{workload}/{peer}{suffix}", most)


AXES = {1: "1 outer axis", 2: "2 outer axes", 3: "3 outer axes", 4: "4 outer axes"}
TWO = "/threads:2"
GRPC = "grpc/shapecache"

WAYS = {"pool": "on a pool", "private": "with no daemon"}

ND4J = [
    *(
        Row(
            f"PSS of three knn JVMs, {WAYS[way]}",
            f"nd4j/memory {way}",
            "stock ND4J",
            "nd4j/memory stock",
            most,
            "B",
            digits=3,
        )
        for way, most in (("pool", 1 / 8), ("private", 1 / 7))
    ),
    *(
        Row(
            f"CPU per step of {job}",
            f"nd4j/cpu/{job} pool",
            "stock ND4J",
            f"nd4j/cpu/{job} stock",
            most,
            digits=3,
        )
        for job, most in (("lstm", 1.03), ("cnn", 1.03), ("tiny", None))
    ),
    *(
        versus(f"TAD hit of {job}, {WAYS[way]}", f"nd4j/hit/{job}/{way}", "libnd4j", most)
        for job in ("lstm", "score")
        for way, most in (("pool", 0.6), ("private", None))
    ),
]

TARGETS = [
    versus("Shape hit, traces", "traces", "absl", 1.1),
    versus("Shape hit, traces, 2 threads", "traces", "absl", 1.1, TWO),
    versus("Shape hit, traces, 2 processes", "two_processes", "absl", 1.1),
    versus("Shape hit, traces", "traces", "tbb", 1 / 1.3),
    versus("Shape hit, traces, 2 threads", "traces", "tbb", 1, TWO),
    versus("Shape hit, 2 threads on one key", "hot_key", "tbb", 1 / 4, TWO),
    *(versus(f"Hit among {n:,}", f"among_{n}", "absl", 1.25) for n in (10**4, 10**5, 10**6)),
    Row("TAD hit, traces", "trace_tads/shapecache", "our shape hit", "traces/shapecache", 1.5),
    *(
        Row(
            f"TAD hit, table of {n:,}",
            f"tad_of_{n}/shapecache",
            "our hit on one shape",
            "hot_key/shapecache",
            1.5,
        )
        for n in (1, 4 * 10**6)
    ),
    versus("Shape hit, traces", "traces", "libnd4j", 1 / 5),
    versus("TAD hit, traces", "trace_tads", "libnd4j", 1 / 5),
    *(
        Row(
            f"{text} hit, traces",
            f"released/{kind} current",
            "the release",
            f"released/{kind} released",
            1,
        )
        for kind, text in (("shape", "Shape"), ("tad", "TAD"))
    ),
    versus("Miss", "miss", "socket", 1.5),
    versus("Miss", "miss", "redis", 1),
    Row("Miss in a batch of 1,000", "miss/batch", "our single miss", "miss/shapecache", 1 / 10),
    *(
        Row(
            f"CPU per miss, 256 threads, {text}",
            f"miss_cpu/shapecache/256 {field}",
            "1 thread",
            f"miss_cpu/shapecache/1 {field}",
            2,
        )
        for field, text in (("worker_ns", "worker"), ("total_ns", "worker and daemon"))
    ),
    *(
        Row(
            path,
            f"beside_forks/attached {field}",
            "6 unattached",
            f"beside_forks/unattached {field}",
            most,
        )
        for path, field, most in (
            ("Miss beside 6 forking workers", "miss_ns", 1 / 0.8),
            ("Time between those workers' forks", "fork_ns", None),
        )
    ),
    *(
        Row(f"Fill 1M offsets, {text}", f"fill/shapecache/{n}", "memset", "fill/memset", 2)
        for n, text in AXES.items()
    ),
    *(
        versus(f"First request for 1M offsets, {text}", "first_request", "libnd4j", None, f"/{n}")
        for n, text in AXES.items()
    ),
    Row(
        "gRPC GetOrCreate, mean", f"{GRPC} get_mean_ns", "empty RPC", f"{GRPC} empty_mean_ns", 1.15
    ),
    Row("gRPC GetOrCreate, p99", f"{GRPC} get_p99_ns", "empty RPC", f"{GRPC} empty_p99_ns", 1.15),
    *(
        Row(
            f"Python {text} hit",
            f"python/{kind} shapecache_ns",
            "tuple and dict",
            f"python/{kind} tuple_dict_ns",
            2,
        )
        for kind, text in (("shape", "shape"), ("tad", "TAD"))
    ),
    Row(
        "Memory per shape, of 1M",
        "per_shape/shapecache resident_bytes",
        "its words",
        "per_shape/shapecache word_bytes",
        2,
        "B",
    ),
    Row(
        "PSS, daemon and 16 workers",
        "pss/16 shared_bytes",
        "private caches",
        "pss/16 private_bytes",
        1 / 10,
        "B",
    ),
]

UNFLATTERING = [
    versus("Cold start: first request for a shape", "cold_start", "absl", None),
    Row(
        "PSS, daemon and 1 worker",
        "pss/1 shared_bytes",
        "private cache",
        "pss/1 private_bytes",
        unit="B",
    ),
    Row(
        "PSS, daemon and 4 workers that share no key",
        "disjoint/shapecache shared_bytes",
        "absl maps",
        "disjoint/shapecache private_bytes",
        unit="B",
    ),
    *(
        Row(
            f"{kind.title()} under eviction, p99",
            f"under_eviction/shapecache {kind}_p99_ns",
            "its median",
            f"under_eviction/shapecache {kind}_p50_ns",
        )
        for kind in ("hit", "miss")
    ),
    Row(
        "Miss while 1M entries are listed, p99",
        "listing/shapecache busy_p99_ns",
        "with no listing",
        "listing/shapecache idle_p99_ns",
    ),
]

SCAN_LIMITS_MIB = (64, 640)
