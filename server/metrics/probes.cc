#include "server/metrics/probes.h"

#include <CivetServer.h>

#include <string>
#include <string_view>

namespace shapecache::server {
namespace {

// The exposer has taken civetweb's one pointer for its user.
constinit const Status* daemon_status = nullptr;

int Reply(mg_connection* connection, int code, const char* reason) {
  const bool head = std::string_view(mg_get_request_info(connection)->request_method) == "HEAD";
  const std::string body = std::string(reason) + "\n";
  mg_printf(connection,
            "HTTP/1.1 %d %s\r\nContent-Type: text/plain\r\nContent-Length: %zu\r\n\r\n%s", code,
            reason, body.size(), head ? "" : body.c_str());
  return code;
}

// Returns 0 to leave the request to the exposer.
int BeginRequest(mg_connection* connection) {
  const char* uri = mg_get_request_info(connection)->local_uri;
  const std::string_view path = uri == nullptr ? "" : uri;
  if (path != "/healthz" && path != "/readyz") return 0;
  return path == "/healthz" || daemon_status->serving
             ? Reply(connection, 200, "OK")
             : Reply(connection, 503, "Service Unavailable");
}

}  // namespace

const CivetCallbacks* ProbeCallbacks(const Status& status) {
  static CivetCallbacks callbacks;
  daemon_status = &status;
  callbacks.begin_request = BeginRequest;
  return &callbacks;
}

}  // namespace shapecache::server
