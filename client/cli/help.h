// The --help text of each command, apart from the list of its options.
#pragma once

namespace shapecache::cli::help {

struct Page {
  const char* name;
  const char* summary;
  const char* details;
};

inline constexpr Page kProgram = {
    "shapecache", "Inspect and manage this host's pool of tensor shapes and TAD packs.",
    R"(Examples:
  shapecache run -- java -jar job.jar
  shapecache get 32x128x768 --dtype float32 --dims -1
  shapecache stats --watch
  shapecache doctor
  shapecache dump --help

Exit codes:
  0  success
  1  "no": not in the pool, not serving, no such client, or a fault was found
  2  bad input, or a file that cannot be read or written
  3  no daemon answered, or it refused this user
  4  the pool is full, or the host has no room for a resize)"};

inline constexpr Page kRun = {
    "run", "Run a command with a pool, and put its JVMs' ND4J on it",
    R"(The command uses the host's daemon, or else one that lasts as long as it does.
Signals, standard streams and the exit code pass through, and a report follows
on standard error. Exits with 125 if no daemon can be started, and with 126 or
127 if the command cannot be executed or is not found.

Examples:
  shapecache run -- java -jar job.jar
  shapecache run --memory-limit 64MiB -- ./start-workers.sh)"};

inline constexpr Page kGet = {"get", "Intern a shape or a TAD pack, and print it",
                              R"(Examples:
  shapecache get 32x128x768 --dtype float32
  shapecache get 4x3 --strides 1,4 --order f --dims -1 --offsets --json
  shapecache get --words 2,2,3,3,1,8192,1,99 --dims 0 --keep-dims)"};

inline constexpr Page kExists = {"exists", "Tell whether the pool has a shape or a pack",
                                 R"(Exits with 0 for yes and 1 for no. Changes nothing.

Examples:
  shapecache exists 32x128x768 --dtype float32
  shapecache exists '(2, 3, 4)' --dims -1,0 --json)"};

inline constexpr Page kExplain = {
    "explain", "Decode a shape's words and draw its TADs",
    R"(Needs no daemon. It reads extents, shapeInfo words, and the forms below, which
may be pasted with the rest of their line.

Examples:
  shapecache explain 'float32[2, 3] strides=[3, 1] order=c ews=1'
  shapecache explain 'Inputs: [(FLOAT,[2,3],c)].'
  shapecache explain '[2, 2,3, 3,1, 8192,1,99]'
  shapecache explain 'Rank: 2, DataType: FLOAT, Order: f, Shape: [2,3], Stride: [1,2]'
  shapecache explain 2x3x4 --dims 0,2)"};

inline constexpr Page kReshape = {
    "reshape", "Tell whether a reshape needs a copy",
    R"(Decides by NumPy's rule, and adds the result to the pool. Elements are counted
in the order that --to-order, --order or a pasted shape states, and else in c.

Examples:
  shapecache reshape 32x128x768 -1,768
  shapecache reshape 4x3 --strides 1,4 --to 12 --json)"};

inline constexpr Page kStats = {"stats", "Print the pool's sizes and counters", R"(Examples:
  shapecache stats
  shapecache stats --json
  shapecache stats --watch --interval 5)"};

inline constexpr Page kDump = {
    "dump", "Print the pool's entries as a tree",
    R"(The levels are rank, dtype, order, extents and entry. A pack counts its whole
table here. Packs share tables, so the sum can exceed what `stats` reports.

Examples:
  shapecache dump --max-depth 2
  shapecache dump --tads --sort size --max-entries 10
  shapecache dump --rank 4 --dtype float32 --min-bytes 1MiB --json)"};

inline constexpr Page kClients = {
    "clients", "List the attached workers, or what one holds",
    R"(The options of `dump` apply to one client's entries. A number is taken for an
ID if a client has that ID, and else for a PID.

Examples:
  shapecache clients --watch
  shapecache clients 3
  shapecache clients worker-3 --sort size --max-entries 10)"};

inline constexpr Page kClear = {"clear", "Drop the entries that no worker holds",
                                R"(Workers' handles stay valid, and so do peaks and counters.

Examples:
  shapecache clear
  shapecache clear --tads --json
  shapecache clear --release)"};

inline constexpr Page kResize = {
    "resize", "Change the pool's memory limit, while it serves",
    R"(The hottest entries that fit move to a new pool. Workers' handles stay valid,
and so do peaks and counters. For a moment the host needs room for both pools.
The new limit lasts until the daemon ends.

Examples:
  shapecache resize 1GiB)"};

inline constexpr Page kImport = {"import", "Add the keys of key files to the pool",
                                 R"(A key file is JSON Lines, plain or gzip:
  {"dtype":"float32","shape":[32,128,768]}
  {"words":[2,2,3,3,1,8192,1,99],"dims":[0],"keep_dims":true}
Every good line is imported. Others are reported, and make the exit code 2, or
4 if they only lacked room.

Examples:
  shapecache import warm.jsonl.gz
  shapecache export --target other-host:17421 | shapecache import -)"};

inline constexpr Page kExport = {"export", "Write the pool's keys as a key file",
                                 R"(A file is replaced only once the export is complete.

Examples:
  shapecache export warm.jsonl
  shapecache export warm.jsonl.gz --tads)"};

inline constexpr Page kReplay = {
    "replay", "Replay traces in workers, and check the answers",
    R"(Each worker replays every trace, in turn. NAME.keys.jsonl.gz is played in the
order of NAME.order.u32.gz beside it, or else each key once. A wrong answer or
a dead worker makes the exit code 1. It then tries the traces in temporary pools
of several sizes, and recommends a --memory-limit.

Examples:
  shapecache replay bert_base.keys.jsonl.gz --workers 4
  shapecache replay traces/*.keys.jsonl.gz --workers 16 --compare-private)"};

inline constexpr Page kHealth = {
    "health", "Tell whether the daemon is serving",
    R"(Exits with 0 if it is, 1 if it says it is not, and 3 if none answers.

Examples:
  shapecache health --timeout 2
  shapecache health --wait 30)"};

inline constexpr Page kDoctor = {
    "doctor", "Find out why a worker does not share the pool",
    R"(Run it as the worker's user, with the worker's environment. It tries what the
client library would, and gives the remedy for each fault. Exits with 1 if it
finds one.

Examples:
  shapecache doctor
  sudo -u trainer SHAPECACHE_RUNTIME_DIR=/srv/pool shapecache doctor)"};

}  // namespace shapecache::cli::help
