#include "client/cli/command_line.h"

#include <unistd.h>

#include <algorithm>
#include <charconv>
#include <functional>
#include <limits>
#include <map>
#include <memory>
#include <span>
#include <string>
#include <string_view>
#include <utility>

#include <CLI/CLI.hpp>

#include "client/cli/commands/commands.h"
#include "client/cli/help.h"
#include "client/cli/io/output.h"
#include "client/cli/io/watch.h"
#include "core/shape/refuse.h"
#include "core/text/byte_size.h"
#include "core/text/describe_command.h"
#include "core/text/seconds.h"
#include "core/text/suggestion.h"
#include "core/tls/pem_files.h"

namespace shapecache::cli {
namespace {

using internal::Refuse;
using std::chrono::milliseconds;

constexpr uint64_t kMaxWorkers = 1024;
constexpr uint64_t kMaxRepeat = 1'000'000'000;
const std::string kRunForm = "the command comes after --, as in: shapecache run -- java Job";

// Every value reaches us as one string, as it was typed. CLI11's own conversions would split
// "[2, 3]", drop "[]", take "" for a value's absence and read "010" as 8.
CLI::Option* AddOption(CLI::App& app, const std::string& name, const std::string& type,
                       const std::string& description,
                       const std::function<void(const std::string&)>& take) {
  CLI::Option* option = app.add_option(name, CLI::callback_t(), description)->type_name(type);
  return option->each([take, shown = option->get_name()](const std::string& value) {
    try {
      take(value);
    } catch (const Error& error) {
      Refuse(shown, ": ", error.what());
    }
  });
}

auto Into(std::optional<std::string>& text) {
  return [&text](const std::string& value) { text = value; };
}

auto Into(std::string& text) {
  return [&text](const std::string& value) {
    if (value.empty()) Refuse("the value is empty");
    text = value;
  };
}

template <typename Number>
Number ParseNumber(const std::string& text, Number least, Number most) {
  Number number{};
  const auto [end, error] = std::from_chars(text.data(), text.data() + text.size(), number);
  if (error != std::errc() || end != text.data() + text.size() || number < least || number > most) {
    Refuse("expected a number from ", least, " to ", most, ", not ", internal::Quoted{text});
  }
  return number;
}

auto Into(uint64_t& count, uint64_t least, uint64_t most) {
  return [=, &count](const std::string& value) { count = ParseNumber(value, least, most); };
}

auto Into(milliseconds& time, double least_seconds = 0.001) {
  return [=, &time](const std::string& value) { time = text::ParseSeconds(value, least_seconds); };
}

void CheckTarget(const std::string& target) {
  const size_t colon = target.rfind(':');
  if (colon == std::string::npos || colon == 0 || target.find('/') != std::string::npos) {
    Refuse("expected HOST:PORT, not ", internal::Quoted{target});
  }
  ParseNumber(target.substr(colon + 1), 1, 65535);
}

// Leaves out CLI11's notes on which options need or exclude which: its errors tell that.
class Formatter : public CLI::Formatter {
  std::string make_option_opts(const CLI::Option* option) const override {
    return option->get_type_size() == 0 ? "" : " " + option->get_type_name();
  }
  std::string make_usage(const CLI::App* app, std::string name) const override {
    if (app->get_name() != help::kRun.name) return CLI::Formatter::make_usage(app, name);
    return "Usage: " + name + " [OPTIONS] -- COMMAND...\n";
  }
  // The footer has examples and tables, which newer releases of CLI11 would reflow as a paragraph.
  std::string make_footer(const CLI::App* /*app*/) const override { return ""; }
  std::string make_help(const CLI::App* app, std::string name,
                        CLI::AppFormatMode mode) const override {
    std::string text = CLI::Formatter::make_help(app, std::move(name), mode);
    text.erase(text.find_last_not_of('\n') + 1);
    return text + "\n\n" + app->get_footer() + "\n";
  }
};

// The whole grammar. Options write into the members, and only then does the command run.
class CommandLine {
 public:
  CommandLine() : app_(help::kProgram.summary, help::kProgram.name) {
    app_.footer(help::kProgram.details)->require_subcommand(0, 1);
    app_.formatter(std::make_shared<Formatter>())->get_formatter()->label("SUBCOMMAND", "COMMAND");
    app_.set_version_flag("--version", "shapecache " SHAPECACHE_VERSION);
    AddOption(app_, "--generate", "man|bash|zsh", "Print the man page or a shell's completion",
              Into(generate_));
    AddRun();
    AddLookups();
    AddViews();
    AddChanges();
    AddReplay();
    AddHealth();
    // Last, so that each command's help begins with its own options.
    AddCommonOptions(app_);
    for (const auto& [command, run] : commands_) AddCommonOptions(*command);
    // These commands refuse some options with a reason. So they know them, but do not offer them.
    for (const char* name :
         {"--target", "--tls-ca", "--tls-cert", "--tls-key", "--tls-server-name"}) {
      app_.get_subcommand(help::kRun.name)->get_option(name)->group("");
      app_.get_subcommand(help::kDoctor.name)->get_option(name)->group("");
    }
    app_.get_subcommand(help::kRun.name)->get_option("--json")->group("");
  }

  ExitCode Run(int argc, const char* const* argv) {
    try {
      app_.parse(SetCommandAside({argv, static_cast<size_t>(argc)}), argv);
    } catch (const CLI::CallForHelp&) {
      Write(app_.help());
      return ExitCode::kOk;
    } catch (const CLI::CallForVersion& version) {
      Print("{}\n", version.what());
      return ExitCode::kOk;
    } catch (const CLI::ExtrasError& error) {
      RefuseIfMistyped();
      const bool lists = key_.shape || key_.words || reshape_.from.shape;
      if (app_.got_subcommand(help::kRun.name)) RefuseUsage(error.what() + ("; " + kRunForm));
      RefuseUsage(std::string(error.what()) +
                  (lists ? "; a list is one argument, as in 2,3 or '[2, 3]'" : ""));
    } catch (const CLI::ParseError& error) {
      RefuseUsage(error.what());
    }
    if (generate_) {
      Write(text::GenerateManual(*generate_, text::DescribeCommand(app_)));
      return ExitCode::kOk;
    }
    if (app_.get_subcommands().empty()) RefuseUsage("name a command, such as stats or get");
    CheckEndpoint();
    LoadTlsFiles();
    return commands_.at(app_.get_subcommands().front())();
  }

 private:
  [[noreturn]] void RefuseUsage(const std::string& cause) const {
    const std::vector<CLI::App*> chosen = app_.get_subcommands();
    Refuse(cause, " (see `shapecache ", chosen.empty() ? "" : chosen[0]->get_name() + " ",
           "--help`)");
  }

  // Names the first argument that was not understood, if it is close to a command or an option.
  void RefuseIfMistyped() const {
    const std::vector<std::string> extras = app_.remaining(/*recurse=*/true);
    if (extras.empty()) return;
    const std::string typed = extras.front().substr(0, extras.front().find('='));
    const std::vector<CLI::App*> chosen = app_.get_subcommands();
    const text::Command scope = text::DescribeCommand(chosen.empty() ? app_ : *chosen[0]);
    std::vector<std::string> names;
    names.reserve(scope.commands.size());
    for (const text::Command& command : scope.commands) names.push_back(command.name);
    for (const text::Option& option : scope.options) {
      names.insert(names.end(), option.flags.begin(), option.flags.end());
    }
    const bool is_option = typed.starts_with('-');
    std::erase_if(names,
                  [&](const std::string& name) { return name.starts_with('-') != is_option; });
    const std::string suggestion = text::Suggestion(typed, names);
    if (suggestion.empty() || std::ranges::count(names, typed) > 0) return;
    RefuseUsage(internal::Concat("there is no ", is_option ? "option " : "command ",
                                 internal::Quoted{typed}, suggestion));
  }

  // What follows `run ... --` is another program's, so CLI11 must not read it. Returns how many
  // arguments are left.
  int SetCommandAside(std::span<const char* const> argv) {
    const auto names_command = [this](std::string_view argument) {
      return std::ranges::any_of(
          commands_, [&](const auto& command) { return command.first->get_name() == argument; });
    };
    const auto name = std::find_if(argv.begin() + 1, argv.end(), names_command);
    const auto dashes = std::find(name, argv.end(), std::string_view("--"));
    if (dashes == argv.end() || std::string_view(*name) != help::kRun.name) {
      return static_cast<int>(argv.size());
    }
    run_.command.assign(dashes + 1, argv.end());
    return static_cast<int>(dashes - argv.begin());
  }

  // Not CLI11's `needs`, since each of these may stand before the command or after it.
  void CheckEndpoint() const {
    const Endpoint& to = common_.endpoint;
    const bool tls = !tls_ca_.path.empty() || !tls_cert_.path.empty();
    if (!to.target.empty() && !to.runtime_dir.empty()) {
      RefuseUsage("--target excludes --runtime-dir");
    }
    if (tls_cert_.path.empty() != tls_key_.path.empty()) {
      RefuseUsage("give both --tls-cert and --tls-key");
    }
    if (tls && to.target.empty()) RefuseUsage("the TLS options require --target");
    if (!tls && !to.tls_server_name.empty()) RefuseUsage("--tls-server-name requires --tls-ca");
  }

  // They are read only here, since a pipe cannot be read again for each connection.
  void LoadTlsFiles() {
    Endpoint& to = common_.endpoint;
    if (!tls_ca_.path.empty()) to.tls_authorities = tls::LoadAuthorities(tls_ca_);
    if (!tls_cert_.path.empty()) to.tls_identity = tls::LoadIdentity(tls_cert_, tls_key_);
  }

  CLI::App& AddCommand(const help::Page& page, std::function<ExitCode()> run) {
    CLI::App* command = app_.add_subcommand(page.name, page.summary);
    commands_.emplace(command->footer(page.details)->group("Commands"), std::move(run));
    return *command;
  }

  void AddCommonOptions(CLI::App& app) {
    Endpoint& to = common_.endpoint;
    app.add_flag_callback(
        "--json", [this] { common_.json = true; }, "Print JSON, for programs");
    app.option_defaults()->group("Reaching the daemon");
    AddOption(app, "--runtime-dir", "DIR", "The daemon's directory [$SHAPECACHE_RUNTIME_DIR]",
              Into(to.runtime_dir));
    AddOption(app, "--target", "HOST:PORT", "The daemon's TCP address, instead",
              [&](const std::string& value) {
                CheckTarget(value);
                to.target = value;
              });
    AddOption(app, tls_ca_.flag, "FILE", "The authority of the daemon's certificate",
              Into(tls_ca_.path));
    AddOption(app, tls_cert_.flag, "FILE", "This client's certificate", Into(tls_cert_.path));
    AddOption(app, tls_key_.flag, "FILE", "This client's private key", Into(tls_key_.path));
    AddOption(app, "--tls-server-name", "NAME", "The name in the daemon's certificate [HOST]",
              Into(to.tls_server_name));
    AddOption(app, "--timeout", "SECONDS", "How long to wait for one answer [10]",
              Into(to.timeout));
  }

  static void AddShapeOptions(CLI::App& app, ShapeArguments& shape) {
    AddOption(app, "shape", "LIST", "Extents: 2x3x4, 2,3,4, '(5,)' or '[]'; or pasted text",
              Into(shape.shape));
    CLI::Option* words = AddOption(app, "--words", "LIST", "shapeInfo words, in place of a shape",
                                   Into(shape.words));
    AddOption(app, "--dtype", "NAME", "The element type [float32]", Into(shape.dtype))
        ->excludes(words);
    AddOption(app, "--strides", "LIST", "In elements [dense]", Into(shape.strides))
        ->excludes(words);
    AddOption(app, "--order", "c|f", "Last axis fastest, or first [c]", Into(shape.order))
        ->excludes(words);
  }

  // Returns --dims.
  CLI::Option* AddKeyOptions(CLI::App& app) {
    AddShapeOptions(app, key_);
    CLI::Option* dims = AddOption(app, "--dims", "LIST", "The TAD pack that has these axes inside",
                                  Into(key_.dims));
    app.add_flag("--keep-dims", key_.keep_dims, "Keep the other axes, with extent 1")->needs(dims);
    return dims;
  }

  void AddKeyAndOffsetsOptions(CLI::App& app) {
    CLI::Option* dims = AddKeyOptions(app);
    app.add_flag("--offsets", offsets_, "Print the pack's whole table")->needs(dims);
  }

  void AddRun() {
    CLI::App& run = AddCommand(help::kRun, [this] {
      if (run_.command.empty()) RefuseUsage(kRunForm);
      if (common_.json) RefuseUsage("run has no --json: standard output is the command's");
      if (!common_.endpoint.target.empty()) {
        RefuseUsage("run has no --target: workers can only map a pool on their own host");
      }
      return RunCommand(common_, run_);
    });
    AddOption(run, "--memory-limit", "SIZE", "The size of a temporary pool [256MiB]",
              [this](const std::string& value) { run_.memory_limit = text::ParseByteSize(value); });
  }

  void AddLookups() {
    AddKeyAndOffsetsOptions(
        AddCommand(help::kGet, [this] { return Get(common_, key_, offsets_); }));
    AddKeyOptions(AddCommand(help::kExists, [this] { return Exists(common_, key_); }));
    AddKeyAndOffsetsOptions(
        AddCommand(help::kExplain, [this] { return Explain(common_, key_, offsets_); }));

    CLI::App& reshape = AddCommand(help::kReshape, [this] { return Reshape(common_, reshape_); });
    AddShapeOptions(reshape, reshape_.from);
    AddOption(reshape, "extents,--to", "LIST", "The new extents, of which one may be -1",
              Into(reshape_.extents));
    AddOption(reshape, "--to-order", "c|f", "The new order [the one stated, else c]",
              Into(reshape_.order));
  }

  void AddCacheFlags(CLI::App& app) {
    Cache& cache = dump_.filter.cache;
    CLI::Option* shapes = app.add_flag_callback(
        "--shapes", [&] { cache = Cache::kShapes; }, "Only shapes");
    app.add_flag_callback(
           "--tads", [&] { cache = Cache::kTads; }, "Only TAD packs")
        ->excludes(shapes);
  }

  void AddFilterOptions(CLI::App& app) {
    ListFilter& filter = dump_.filter;
    AddCacheFlags(app);
    AddOption(app, "--rank", "N", "Only this rank", [&](const std::string& value) {
      filter.rank = ParseNumber<int64_t>(value, 0, internal::kMaxRank);
    });
    AddOption(app, "--dtype", "NAME", "Only this element type",
              [&](const std::string& value) { filter.dtype = ParseDType(value); });
    AddOption(app, "--order", "c|f", "Only this order",
              [&](const std::string& value) { filter.order = ParseOrder(value); });
    AddOption(app, "--min-bytes", "SIZE", "Only entries of at least this size, such as 1MiB",
              [&](const std::string& value) { filter.min_bytes = text::ParseByteSize(value); });
  }

  void AddTreeOptions(CLI::App& app) {
    AddOption(app, "--max-depth", "N", "Stop at this level: 1 is rank, 5 is entry",
              [this](const std::string& value) {
                const int depth = ParseNumber(value, 1, std::numeric_limits<int>::max());
                dump_.max_depth = std::min(Level{depth}, Level::kEntry);
              });
    AddOption(app, "--max-entries", "N", "Show only the first entries, or the largest",
              Into(dump_.max_entries, 0, std::numeric_limits<uint32_t>::max()));
    AddOption(app, "--sort", "shape|size", "By size, the largest come first [shape]",
              [this](const std::string& value) {
                if (value != "shape" && value != "size") {
                  Refuse("expected shape or size, not ", internal::Quoted{value});
                }
                dump_.by_size = value == "size";
              });
    AddFilterOptions(app);
  }

  void AddWatchOptions(CLI::App& app) {
    CLI::Option* watch = app.add_flag("--watch", watch_, "Refresh until interrupted");
    AddOption(app, "--interval", "SECONDS", "Between refreshes [1]", Into(interval_))->needs(watch);
  }

  void AddViews() {
    CLI::App& stats = AddCommand(help::kStats, [this] {
      return watch_ ? WatchStats(common_, interval_) : ShowStats(common_);
    });
    AddWatchOptions(stats);

    AddTreeOptions(AddCommand(help::kDump, [this] { return Dump(common_, dump_); }));

    CLI::App& clients = AddCommand(help::kClients, [this] {
      const auto show = [this] {
        return client_ ? DumpClient(common_, *client_, dump_) : ListClients(common_);
      };
      return watch_ ? Watch(interval_, common_.json, show) : show();
    });
    CLI::Option* client =
        AddOption(clients, "client", "ID|PID|NAME", "Show what this client holds", Into(client_));
    AddTreeOptions(clients);
    for (CLI::Option* option : clients.get_options()) {
      if (option != client && option != clients.get_help_ptr()) option->needs(client);
    }
    AddWatchOptions(clients);
  }

  void AddChanges() {
    CLI::App& clear =
        AddCommand(help::kClear, [this] { return Clear(common_, dump_.filter.cache, release_); });
    AddCacheFlags(clear);
    clear.add_flag("--release", release_, "Also return the freed memory to the host");

    CLI::App& resize = AddCommand(help::kResize, [this] { return Resize(common_, limit_); });
    AddOption(resize, "size", "SIZE", "From 256KiB to 16GiB", [this](const std::string& value) {
      limit_ = text::ParseByteSize(value);
    })->required();

    CLI::App& import_keys = AddCommand(help::kImport, [this] {
      if (files_.empty() && isatty(STDIN_FILENO) != 0) RefuseUsage("name a key file");
      return Import(common_, files_.empty() ? std::vector<std::string>{"-"} : files_);
    });
    import_keys.add_option("files", files_, "Key files [-, standard input]")->type_name("FILE");

    CLI::App& export_keys =
        AddCommand(help::kExport, [this] { return Export(common_, output_, dump_.filter); });
    AddOption(export_keys, "file,-o,--output", "FILE", "Gzipped if named .gz [-, standard output]",
              Into(output_));
    AddFilterOptions(export_keys);
  }

  void AddReplay() {
    CLI::App& replay = AddCommand(help::kReplay, [this] { return Replay(common_, replay_); });
    replay.add_option("traces", replay_.traces, "Key files")->type_name("FILE")->required();
    AddOption(replay, "--workers", "N", "Worker processes [4]",
              Into(replay_.workers, 1, kMaxWorkers));
    AddOption(replay, "--repeat", "N", "Times that each plays the traces [1]",
              Into(replay_.repeat, 1, kMaxRepeat));
    replay.add_flag("--compare-private", replay_.compare_private,
                    "Also measure real memory against private caches");
    replay.add_flag("--no-sizing", replay_.skip_sizing, "Recommend no memory limit");
  }

  void AddHealth() {
    CLI::App& health = AddCommand(help::kHealth, [this] { return Health(common_, patience_); });
    AddOption(health, "--wait", "SECONDS", "Keep trying for this long [0]", Into(patience_, 0));
    AddCommand(help::kDoctor, [this] {
      if (!common_.endpoint.target.empty()) {
        RefuseUsage("doctor has no --target: run it where the worker runs");
      }
      return Doctor(common_);
    });
  }

  CLI::App app_;
  std::map<CLI::App*, std::function<ExitCode()>> commands_;

  std::optional<std::string> generate_;
  CommonOptions common_;
  tls::PemFile tls_ca_{"--tls-ca"};
  tls::PemFile tls_cert_{"--tls-cert"};
  tls::PemFile tls_key_{"--tls-key"};
  ShapeArguments key_;
  bool offsets_ = false;
  ReshapeArguments reshape_;
  bool watch_ = false;
  milliseconds interval_{1000};
  DumpOptions dump_;
  std::optional<std::string> client_;
  bool release_ = false;
  uint64_t limit_ = 0;
  std::vector<std::string> files_;
  std::string output_ = "-";
  ReplayOptions replay_;
  RunOptions run_;
  milliseconds patience_{0};
};

}  // namespace

ExitCode RunCommandLine(int argc, const char* const* argv) { return CommandLine().Run(argc, argv); }

}  // namespace shapecache::cli
