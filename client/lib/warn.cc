#include "client/lib/warn.h"

#include <cstdio>

#include "client/lib/write_signals_guard.h"
#include "core/text/printable.h"
#include "shapecache/client.h"

namespace shapecache {
namespace {

void WriteToStandardError(const char* message, void* /*context*/) {
  const std::string line = std::string("shapecache: ") + message + "\n";
  const internal::WriteSignalsGuard guard;
  std::fputs(line.c_str(), stderr);
}

struct Recipient {
  WarningHandler handler = WriteToStandardError;
  void* context = nullptr;
};

constinit Recipient recipient SC_GUARDED_BY(internal::process_mutex);

Recipient CurrentRecipient() {
  const internal::ProcessLock lock;
  return recipient;
}

}  // namespace

void SetWarningHandler(WarningHandler handler, void* context) noexcept {
  const internal::ProcessLock lock;
  recipient = handler == nullptr ? Recipient() : Recipient{handler, context};
}

void internal::Warn(const std::string& message) {
  const auto [handler, context] = CurrentRecipient();
  handler(text::Printable(message).c_str(), context);
}

}  // namespace shapecache
