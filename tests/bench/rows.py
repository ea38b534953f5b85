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


PEERS = {
    "absl": "XXH3 map",
    "libnd4j": "libnd4j M2.1",
    "limit": "tuned map",
    "redis": "Redis SET NX",
    "socket": "bare socket",
    "tbb": "tbb map",
}


def versus(path: str, workload: str, peer: str, most: float | None, suffix: str = "") -> Row:
    ours = f"{workload}/shapecache{suffix}"
    return Row(path, ours, PEERS[peer], f"{workload}/{peer}{suffix}", most)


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
    versus("Shape hit, traces", "traces", "limit", 1.2),
    versus("Shape hit, DL4J traces", "dl4j", "limit", 1.2),
    versus("Shape hit, traces", "traces", "absl", 1.1),
    versus("Shape hit, traces, 2 threads", "traces", "absl", 1.1, TWO),
    versus("Shape hit, traces, 2 processes", "two_processes", "absl", 1.1),
    versus("Shape hit, traces", "traces", "tbb", 1 / 1.3),
    versus("Shape hit, traces, 2 threads", "traces", "tbb", 1, TWO),
    versus("Shape hit, 2 threads on one key", "hot_key", "tbb", 1 / 4, TWO),
    *(versus(f"Hit among {n:,}", f"among_{n}", "absl", 1.25) for n in (10**4, 10**5)),
    versus("Hit among 1,000,000", "among_1000000", "absl", 1.1),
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
    versus("Shape hit, DL4J traces", "dl4j", "libnd4j", None),
    versus("TAD hit, DL4J traces", "dl4j_tads", "libnd4j", None),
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
    versus("Miss, every core busy", "busy_miss", "socket", None),
    versus("Async miss", "async_miss", "libnd4j", 2),
    Row("Miss in a batch of 1,000", "miss/batch", "our single miss", "miss/shapecache", 1 / 10),
    *(
        Row(f"Miss in a batch of 1,000, from {language}", batch, "our single miss", single, 1 / 5)
        for language, batch, single in (
            ("C", "c_miss/batch", "c_miss/single"),
            ("Python", "python_miss batch_ns", "python_miss single_ns"),
            ("Java", "java_miss batch_ns", "java_miss single_ns"),
        )
    ),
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
        versus(f"First request for 1M offsets, {text}", "first_request", "libnd4j", 0.5, f"/{n}")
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

STATE_FILE = [
    Row(
        "Loading a key, in a state file of 1M",
        "state_file/1000000",
        "in one of 125,000",
        "state_file/125000",
        1.25,
    ),
]

FULL_POOL = [
    *(
        Row(
            f"Evicting miss for a {kind}, {text}",
            f"evicting/{kind}/{pool} mean_ns",
            peer_text,
            f"evicting/{kind}/{peer} mean_ns",
            2,
        )
        for kind in ("shape", "table")
        for text, pool, peer_text, peer in (
            ("at 1 GiB", "1024/1/0", "at 64 MiB", "64/1/0"),
            ("1,000 idle clients", "256/1000/0", "with one", "256/1/0"),
            ("1,000 idle clients, 50 once busy", "256/1000/50", "with one", "256/1/0"),
        )
    ),
    *(
        Row(
            f"Bytes evicted for {kind}s",
            f"evicting/{kind}/256/1/0 evicted_bytes",
            "their own",
            f"evicting/{kind}/256/1/0 added_bytes",
            4,
            "B",
        )
        for kind in ("shape", "table")
    ),
    *(
        Row(
            f"Evicting miss for a {kind}, worst",
            f"evicting/{kind}/256/1/0 max_ns",
            "its median",
            f"evicting/{kind}/256/1/0 p50_ns",
        )
        for kind in ("shape", "table")
    ),
    Row("Miss in a pool that is all held", "miss/all_held", "our miss", "miss/shapecache", 3),
    *(
        Row(f"{path}, {text}", f"{name}{field}_ns", "its median", f"{name}p50_ns", most)
        for path, name, worst in (
            ("Hit under eviction", "under_eviction/shapecache hit_", None),
            ("Miss under eviction", "under_eviction/shapecache miss_", None),
            ("Miss while large tables are made", "beside_tables ", 20),
            ("Miss while one core is kept busy", "beside_busy ", None),
        )
        for text, field, most in (("p99", "p99", None), ("worst", "max", worst))
    ),
]

UNFLATTERING = [
    versus("Cold start: first request for a shape", "cold_start", "absl", None),
    Row(
        "Async miss after a pause of 3 ms",
        "spaced_miss/shapecache mean_ns",
        PEERS["libnd4j"],
        "spaced_miss/libnd4j mean_ns",
    ),
    Row("DL4J's TAD requests from cold, async", "cold_dl4j/async", "waiting", "cold_dl4j/waiting"),
    Row("Shape hit with no daemon", "traces/no_daemon", "XXH3 map", "traces/absl"),
    Row("Shape hit, two clients in turn", "traces/two_clients", "one client", "traces/shapecache"),
    Row("Java shape hit", "java shapecache_ns", "ConcurrentHashMap", "java map_ns"),
    *(
        Row(
            f"Memory, daemon and {text}",
            f"shared_tables/{workers} shared_bytes",
            "private copies that share tables",
            f"shared_tables/{workers} private_bytes",
            unit="B",
        )
        for workers, text in ((1, "1 worker"), (16, "16 workers"))
    ),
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
    Row(
        "Miss while 1M entries are listed, p99",
        "listing/shapecache busy_p99_ns",
        "with no listing",
        "listing/shapecache idle_p99_ns",
    ),
]

SCAN_LIMITS_MIB = (64,)
