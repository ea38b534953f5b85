// shapecached: one pool of tensor shapes and TAD packs per host.

#include <exception>
#include <optional>
#include <utility>

#include "server/daemon.h"
#include "server/flags.h"
#include "server/host/signals.h"
#include "server/log.h"
#include "shapecache/error.h"

int main(int argc, char** argv) {
  namespace server = shapecache::server;
  constexpr int kFailure = 1;
  constexpr int kBadInput = 2;

  server::IgnoreHarmlessSignals();
  server::StartLogging();
  try {
    if (std::optional<server::Config> config = server::ParseFlags(argc, argv)) {
      if (server::RunDaemon(*std::move(config)) == server::StopCause::kLostFile) return kFailure;
    }
    return 0;
  } catch (const shapecache::Error& error) {
    server::Log(server::Severity::kError, error.what());
    return error.code() == shapecache::ErrorCode::kInvalidArgument ? kBadInput : kFailure;
  } catch (const std::exception& error) {
    server::Log(server::Severity::kError, error.what());
    return kFailure;
  }
}
