#include "server/flags.h"

#include <grp.h>

#include <algorithm>
#include <cctype>
#include <charconv>
#include <chrono>
#include <functional>
#include <iostream>
#include <string>
#include <vector>

#include <CLI/CLI.hpp>

#include "core/os/runtime_dir.h"
#include "core/shape/refuse.h"
#include "core/text/byte_size.h"
#include "core/text/describe_command.h"
#include "core/text/join.h"
#include "core/text/seconds.h"
#include "core/text/variables.h"
#include "server/log.h"
#include "shapecache/error.h"

namespace shapecache::server {
namespace {

constexpr uint32_t kMaxCap = 65536;

[[noreturn]] void Refuse(const std::string& message) {
  throw Error(ErrorCode::kInvalidArgument, message);
}

std::optional<uint32_t> ParseUnsigned(const std::string& text, int base) {
  uint32_t value = 0;
  const auto [end, error] = std::from_chars(text.data(), text.data() + text.size(), value, base);
  if (error != std::errc() || end != text.data() + text.size()) return std::nullopt;
  return value;
}

uint64_t ParseMemoryLimit(const std::string& text) {
  const uint64_t bytes = text::ParseByteSize(text);
  internal::CheckMemoryLimit(bytes);
  return bytes;
}

std::chrono::milliseconds ParseInterval(const std::string& text) {
  return text::ParseSeconds(text, /*least=*/0.01);
}

mode_t ParseMode(const std::string& text) {
  const std::optional<uint32_t> mode = ParseUnsigned(text, 8);
  if (!mode || *mode > 0777) Refuse('"' + text + "\" is not an octal mode such as 0660");
  return *mode;
}

gid_t ParseGroup(const std::string& text) {
  // NOLINTNEXTLINE(concurrency-mt-unsafe): there is one thread yet.
  if (const group* found = getgrnam(text.c_str())) return found->gr_gid;
  if (const std::optional<uint32_t> number = ParseUnsigned(text, 10)) return *number;
  Refuse("there is no group \"" + text + "\": create it, or give its number");
}

std::optional<TcpAddress> ParseListen(const std::string& text) {
  if (text == "off") return std::nullopt;
  return TcpAddress::Resolve(text);
}

// Adds an option whose text `parse` turns into `target`, or refuses with an Error.
template <typename T, typename Parse>
CLI::Option* AddParsed(CLI::App& app, const std::string& name, T& target, Parse parse,
                       const std::string& help) {
  const auto set = [name, &target, parse](const std::string& text) {
    try {
      target = parse(text);
    } catch (const Error& error) {
      Refuse(name + ": " + error.what());
    }
  };
  return app.add_option_function<std::string>(name, set, help);
}

// Adds an option that passes one of `choices` to `set`. It checks the value itself, since newer
// releases of CLI11 silently ignore a variable that one of their own validators refuses.
CLI::Option* AddChoice(CLI::App& app, const std::string& name,
                       const std::vector<std::string>& choices,
                       void (*set)(const std::string& choice), const std::string& help) {
  const auto check_and_set = [=](const std::string& text) {
    if (std::ranges::count(choices, text) == 0) {
      Refuse(name + ": \"" + text + "\" is not one of " + text::Join(choices, ", "));
    }
    set(text);
  };
  return app.add_option_function<std::string>(name, check_and_set, help)
      ->type_name(text::Join(choices, "|"));
}

// These take effect at once, so that an error in a later flag is logged as they say.
void AddLogFlags(CLI::App& app) {
  AddChoice(app, "--log-level", {"debug", "info", "warning", "error"}, SetLogLevel,
            "Least severity that is logged")
      ->default_str("info");
  const auto set_format = [](const std::string& format) {
    if (format == "json") LogAsJson();
  };
  AddChoice(app, "--log-format", {"text", "json"}, set_format, "Form of each line of the log")
      ->default_str("text");
}

void AddPoolFlags(CLI::App& app, Config& config) {
  app.option_defaults()->group("Pool");
  AddParsed(app, "--memory-limit", config.pool.memory_limit, ParseMemoryLimit,
            "Size of the shared arena, index included")
      ->type_name("SIZE")
      ->default_str(text::FormatByteSize(config.pool.memory_limit));
  app.add_option("--preload", config.preload, "Key file to intern before serving; may be repeated")
      ->type_name("FILE")
      ->take_all();
  AddParsed(app, "--state-file", config.state_file.path, internal::AbsolutePath,
            "Key file that is loaded at start, and saved for the next start")
      ->type_name("FILE");
  AddParsed(app, "--state-interval", config.state_file.interval, ParseInterval,
            "Time between saves of the state file")
      ->type_name("SECONDS")
      ->default_str(std::to_string(config.state_file.interval / std::chrono::seconds(1)));
  app.add_flag("--test-collide-hashes", config.pool.collide_hashes)->group("");
}

void AddAccessFlags(CLI::App& app, Config& config) {
  app.option_defaults()->group("Access");
  app.add_option("--runtime-dir", config.runtime_dir, "Directory of the sockets and lock files")
      ->type_name("DIR")
      ->capture_default_str();
  AddParsed(app, "--socket-group", config.access.group, ParseGroup,
            "Group of the sockets, by name or number")
      ->type_name("GROUP");
  AddParsed(app, "--socket-mode", config.access.mode, ParseMode, "Mode of the sockets")
      ->type_name("OCTAL")
      ->default_str("0660");
  app.add_flag("--allow-clear-by-anyone", config.grpc.allow_clear_by_anyone,
               "Let any gRPC caller clear and resize, not only this user and root");
}

void AddNetworkFlags(CLI::App& app, Config& config, bool& insecure) {
  app.option_defaults()->group("Network");
  AddParsed(app, "--metrics-listen", config.metrics_address, ParseListen,
            "Address of /metrics, /healthz and /readyz")
      ->type_name("HOST:PORT|off")
      ->default_str(config.metrics_address->ToString());
  AddParsed(app, "--grpc-listen", config.grpc_address, ParseListen, "TCP address for gRPC")
      ->type_name("HOST:PORT|off")
      ->default_str("off");
  TlsFiles& tls = config.grpc.tls;
  app.add_option("--tls-cert", tls.certificate, "Certificate chain for --grpc-listen")
      ->type_name("PEM");
  app.add_option("--tls-key", tls.key, "Its private key")->type_name("PEM");
  app.add_option("--tls-client-ca", tls.client_ca, "Authorities of the clients' certificates")
      ->type_name("PEM");
  app.add_flag("--grpc-insecure", insecure, "Allow --grpc-listen off loopback without TLS");
}

void AddCapFlags(CLI::App& app, Config& config) {
  app.option_defaults()->group("Caps");
  const auto add = [&app](const char* name, uint32_t& cap, uint32_t most, const char* help) {
    const auto parse = [most](const std::string& text) {
      const uint32_t value = ParseUnsigned(text, 10).value_or(0);
      if (value < 1 || value > most) {
        Refuse('"' + text + "\" is not a number from 1 to " + std::to_string(most));
      }
      return value;
    };
    AddParsed(app, name, cap, parse, help)->type_name("N")->default_str(std::to_string(cap));
  };
  add("--max-clients", config.local.max_clients, kMaxCap, "Attached workers");
  add("--max-handles", config.local.max_handles, kMaxHandlesLimit, "Shared handles per worker");
  add("--max-grpc-connections", config.grpc.max_connections, kMaxCap,
      "Connections to grpc.sock, and as many over TCP");
  add("--max-grpc-calls", config.grpc.max_calls, kMaxCap, "gRPC calls and streams in progress");
}

// Lets SHAPECACHE_SOME_FLAG stand in for each --some-flag, and returns those names.
std::vector<std::string> AddVariables(CLI::App& app) {
  std::vector<std::string> names;
  for (CLI::Option* option : app.get_options()) {
    std::string name = "SHAPECACHE_" + option->get_lnames().front();
    std::ranges::transform(name, name.begin(),
                           [](char c) { return c == '-' ? '_' : std::toupper(c); });
    option->envname(name);
    names.push_back(name);
  }
  return names;
}

void CheckTcpSecurity(const Config& config, bool insecure) {
  const TlsFiles& tls = config.grpc.tls;
  const int files = !tls.certificate.empty() + !tls.key.empty() + !tls.client_ca.empty();
  if (files == 0) {
    if (!config.grpc_address || config.grpc_address->is_loopback() || insecure) return;
    Refuse("--grpc-listen " + config.grpc_address->ToString() +
           " is not a loopback address: give --tls-cert, --tls-key and --tls-client-ca, or"
           " --grpc-insecure to serve anyone who can reach it");
  }
  if (files != 3) Refuse("--tls-cert, --tls-key and --tls-client-ca must be given together");
  if (!config.grpc_address) Refuse("the --tls flags need --grpc-listen");
  if (insecure) Refuse("--grpc-insecure contradicts the --tls flags");
}

}  // namespace

std::optional<Config> ParseFlags(int argc, const char* const* argv) {
  Config config{.runtime_dir = internal::DefaultRuntimeDir(),
                .metrics_address = TcpAddress::Resolve("127.0.0.1:17420")};
  bool insecure = false;

  CLI::App app("Serves this host's pool of tensor shapes and TAD packs.", "shapecached");
  app.set_help_flag();  // Comes back below, after the flags that have a variable.
  app.option_defaults()->take_last();
  AddLogFlags(app);
  AddPoolFlags(app, config);
  AddAccessFlags(app, config);
  AddNetworkFlags(app, config, insecure);
  AddCapFlags(app, config);
  const std::vector<std::string> variables = AddVariables(app);
  app.option_defaults()->group("Options");
  std::optional<std::string> generate;
  app.add_option("--generate", generate, "Print the man page or a shell's completion, and exit")
      ->type_name("man|bash|zsh");
  app.set_help_flag("-h,--help", "Print this help and exit");
  app.set_version_flag("--version", "shapecached " SHAPECACHE_VERSION);

  try {
    app.parse(argc, argv);
  } catch (const CLI::Success& request) {
    app.exit(request);
    return std::nullopt;
  } catch (const CLI::ParseError& error) {
    Refuse(std::string(error.what()) + " (see shapecached --help)");
  }
  if (generate) {
    // The page is read by other users than the one who builds it.
    app.get_option("--runtime-dir")
        ->default_str("/run/shapecache for root, else /tmp/shapecache-UID");
    std::cout << text::GenerateManual(*generate, text::DescribeCommand(app)) << std::flush;
    if (!std::cout) Refuse("cannot write to standard output");
    return std::nullopt;
  }
  if (config.runtime_dir.empty()) Refuse("--runtime-dir is empty");
  CheckTcpSecurity(config, insecure);
  for (const auto& [name, suggestion] : text::UnknownVariables(variables)) {
    Log(Severity::kWarning,
        internal::Concat("the variable ", name, " is unknown, and is ignored", suggestion));
  }
  return config;
}

}  // namespace shapecache::server
