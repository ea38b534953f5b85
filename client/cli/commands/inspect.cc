// dump and clients: what is in the pool, and who holds it.
#include <algorithm>

#include "client/cli/commands/commands.h"
#include "client/cli/commands/listing.h"
#include "client/cli/io/output.h"
#include "client/cli/io/table.h"
#include "core/shape/refuse.h"
#include "core/text/byte_size.h"
#include "core/text/printable.h"

namespace shapecache::cli {
namespace {

Json ToJson(const ClientInfo& client) {
  return {{"id", client.id},
          {"name", client.name},
          {"pid", client.pid},
          {"uid", client.uid},
          {"hits", client.hits},
          {"misses", client.misses},
          {"fallbacks", client.fallbacks},
          {"handles", client.handles},
          {"held_bytes", client.held_bytes},
          {"old_arena_bytes", client.old_arena_bytes},
          {"on_old_pool", client.on_old_pool},
          {"own_pid", client.own_pid},
          {"forked", client.forked}};
}

int64_t PidOf(const ClientInfo& client) { return client.pid != 0 ? client.pid : client.own_pid; }

// One in brackets is of a PID namespace that the daemon cannot see.
std::string DescribePid(const ClientInfo& client) {
  if (client.pid != 0) return std::to_string(client.pid);
  return client.own_pid != 0 ? fmt::format("[{}]", client.own_pid) : "-";
}

std::string DescribeName(const ClientInfo& client) {
  return text::Printable(client.name) + (client.forked ? " (forked)" : "") +
         (client.on_old_pool ? " (on an old pool)" : "");
}

void PrintClients(std::span<const ClientInfo> clients) {
  const bool any_old = std::ranges::any_of(clients, &ClientInfo::old_arena_bytes);
  std::vector<Row> rows = {
      {"ID", "PID", "UID", "HITS", "MISSES", "FALLBACKS", "HANDLES", "HELD", "OLD ARENAS", "NAME"}};
  for (const ClientInfo& client : clients) {
    rows.push_back({std::to_string(client.id), DescribePid(client), std::to_string(client.uid),
                    Grouped(client.hits), Grouped(client.misses), Grouped(client.fallbacks),
                    Grouped(client.handles), text::FormatByteSize(client.held_bytes),
                    text::FormatByteSize(client.old_arena_bytes), DescribeName(client)});
  }
  if (!any_old) {
    for (Row& row : rows) row.erase(row.end() - 2);
  }
  // The name comes last, where its width on the screen cannot upset the columns.
  std::vector<Align> alignment(rows.front().size(), Align::kRight);
  alignment.back() = Align::kLeft;
  PrintTable(rows, alignment);
}

// An id wins over a name, and that over a process id.
std::optional<ClientInfo> FindClient(const std::vector<ClientInfo>& clients,
                                     const std::string& wanted) {
  const std::string name = text::Printable(wanted);  // As the daemon reports names.
  std::vector<ClientInfo> by_name;
  std::vector<ClientInfo> by_pid;
  for (const ClientInfo& client : clients) {
    if (std::to_string(client.id) == wanted) return client;
    if (client.name == name) by_name.push_back(client);
    if (PidOf(client) != 0 && std::to_string(PidOf(client)) == wanted) by_pid.push_back(client);
  }
  const std::vector<ClientInfo>& found = by_name.empty() ? by_pid : by_name;
  if (found.size() > 1) {
    internal::Refuse(found.size(), " clients ",
                     by_name.empty() ? "have the PID " + name : "are named \"" + name + '"',
                     ": give an id from `shapecache clients`");
  }
  return found.empty() ? std::nullopt : std::optional(found.front());
}

}  // namespace

ExitCode Dump(const CommonOptions& common, const DumpOptions& options) {
  Daemon daemon(common.endpoint);
  const Listing listing(daemon, options);
  common.json ? listing.PrintAsJson(Json::object()) : listing.PrintTree();
  return ExitCode::kOk;
}

ExitCode ListClients(const CommonOptions& common) {
  std::vector<ClientInfo> clients = Daemon(common.endpoint).Clients();
  std::ranges::sort(clients, [](const ClientInfo& a, const ClientInfo& b) {
    return std::pair(b.held_bytes + b.old_arena_bytes, a.id) <
           std::pair(a.held_bytes + a.old_arena_bytes, b.id);
  });
  if (common.json) {
    PrintJson(Json::object(), "clients", clients.size(),
              [&](size_t i) { return ToJson(clients[i]); });
  } else if (clients.empty()) {
    Write("No client is attached.\n");
  } else {
    PrintClients(clients);
  }
  return ExitCode::kOk;
}

ExitCode DumpClient(const CommonOptions& common, const std::string& client, DumpOptions options) {
  Daemon daemon(common.endpoint);
  const std::optional<ClientInfo> found = FindClient(daemon.Clients(), client);
  if (!found) {
    PrintToStderr(fmt::format("no attached client has the id, PID or name \"{}\"", client));
    return ExitCode::kNo;
  }
  options.filter.held_by = found->id;
  const Listing listing(daemon, options);
  if (common.json) {
    listing.PrintAsJson(ToJson(*found));
  } else {
    PrintClients({&*found, 1});
    Write("\n");
    listing.PrintTree();
  }
  return ExitCode::kOk;
}

}  // namespace shapecache::cli
