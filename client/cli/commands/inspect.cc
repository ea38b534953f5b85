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

void AddClient(JsonWriter& json, const ClientInfo& client) {
  json.Add("id", client.id)
      .Add("name", client.name)
      .Add("pid", client.pid)
      .Add("uid", uint64_t{client.uid})
      .Add("hits", client.hits)
      .Add("misses", client.misses)
      .Add("fallbacks", client.fallbacks)
      .Add("handles", client.handles)
      .Add("held_bytes", client.held_bytes);
}

void PrintClients(std::span<const ClientInfo> clients) {
  std::vector<Row> rows = {
      {"ID", "PID", "UID", "HITS", "MISSES", "FALLBACKS", "HANDLES", "HELD", "NAME"}};
  for (const ClientInfo& client : clients) {
    rows.push_back({std::to_string(client.id), client.pid == 0 ? "-" : std::to_string(client.pid),
                    std::to_string(client.uid), Grouped(client.hits), Grouped(client.misses),
                    Grouped(client.fallbacks), Grouped(client.handles),
                    text::FormatByteSize(client.held_bytes), text::Printable(client.name)});
  }
  // The name comes last, where its width on the screen cannot upset the columns.
  std::vector<Align> alignment(rows.front().size(), Align::kRight);
  alignment.back() = Align::kLeft;
  PrintTable(rows, alignment);
}

// An id wins over a name.
std::optional<ClientInfo> FindClient(std::vector<ClientInfo> clients, const std::string& wanted) {
  for (const ClientInfo& client : clients) {
    if (std::to_string(client.id) == wanted) return client;
  }
  const std::string name = text::Printable(wanted);  // As the daemon reports names.
  std::erase_if(clients, [&](const ClientInfo& client) { return client.name != name; });
  if (clients.size() > 1) {
    internal::Refuse(clients.size(), " clients are named \"", name,
                     "\": give an id from `shapecache clients`");
  }
  return clients.empty() ? std::nullopt : std::optional(clients.front());
}

}  // namespace

ExitCode Dump(const Common& common, const DumpOptions& options) {
  Daemon daemon(common.endpoint);
  const Listing listing(daemon, options);
  if (common.json) {
    JsonWriter json;
    listing.AddTo(json);
    json.End();
  } else {
    listing.PrintTree();
  }
  return ExitCode::kOk;
}

ExitCode ListClients(const Common& common) {
  std::vector<ClientInfo> clients = Daemon(common.endpoint).Clients();
  std::ranges::sort(clients, [](const ClientInfo& a, const ClientInfo& b) {
    return a.held_bytes != b.held_bytes ? a.held_bytes > b.held_bytes : a.id < b.id;
  });
  if (common.json) {
    JsonWriter json;
    json.Array("clients");
    for (const ClientInfo& client : clients) {
      AddClient(json.Element(), client);
      json.End();
    }
    json.End().End();
  } else if (clients.empty()) {
    Write("No client is attached.\n");
  } else {
    PrintClients(clients);
  }
  return ExitCode::kOk;
}

ExitCode DumpClient(const Common& common, const std::string& client, DumpOptions options) {
  Daemon daemon(common.endpoint);
  const std::optional<ClientInfo> found = FindClient(daemon.Clients(), client);
  if (!found) {
    Complain(fmt::format("no attached client has the id or name \"{}\"", client));
    return ExitCode::kNo;
  }
  options.filter.held_by = found->id;
  const Listing listing(daemon, options);
  if (common.json) {
    JsonWriter json;
    AddClient(json, *found);
    listing.AddTo(json);
    json.End();
  } else {
    PrintClients({&*found, 1});
    Write("\n");
    listing.PrintTree();
  }
  return ExitCode::kOk;
}

}  // namespace shapecache::cli
