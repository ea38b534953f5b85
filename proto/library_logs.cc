// gRPC 1.65 and protobuf 22 each replaced their own logging with Abseil's. CMakeLists.txt
// defines a macro for each library that is older than that.
#include "proto/library_logs.h"

#include <string>

#if SHAPECACHE_GRPC_HAS_OWN_LOG
#include <grpc/support/log.h>
#endif
#if SHAPECACHE_PROTOBUF_HAS_OWN_LOG
#include <google/protobuf/stubs/logging.h>
#endif
#if !SHAPECACHE_GRPC_HAS_OWN_LOG || !SHAPECACHE_PROTOBUF_HAS_OWN_LOG
#include <absl/log/globals.h>
#include <absl/log/initialize.h>
#include <absl/log/log_sink.h>
#include <absl/log/log_sink_registry.h>
#endif

namespace shapecache::internal {

void ForwardLibraryLogs(LibraryLogHandler handler) {
  static const LibraryLogHandler forward = handler;
#if SHAPECACHE_GRPC_HAS_OWN_LOG
  gpr_set_log_function([](gpr_log_func_args* entry) {
    forward(entry->severity == GPR_LOG_SEVERITY_ERROR, std::string("gRPC: ") + entry->message);
  });
#endif
#if SHAPECACHE_PROTOBUF_HAS_OWN_LOG
  google::protobuf::SetLogHandler(
      [](google::protobuf::LogLevel, const char*, int, const std::string& message) {
        forward(/*is_error=*/true, "protobuf: " + message);
      });
#endif
#if !SHAPECACHE_GRPC_HAS_OWN_LOG || !SHAPECACHE_PROTOBUF_HAS_OWN_LOG
  struct Sink final : absl::LogSink {
    void Send(const absl::LogEntry& entry) override {
      const bool protobuf = entry.source_filename().find("google/protobuf") != std::string::npos;
      forward(entry.log_severity() >= absl::LogSeverity::kError,
              (protobuf ? "protobuf: " : "gRPC: ") + std::string(entry.text_message()));
    }
  };
  absl::InitializeLog();
  absl::SetStderrThreshold(absl::LogSeverityAtLeast::kInfinity);
  absl::AddLogSink(new Sink);  // Never removed: gRPC's threads run until the process ends.
#endif
}

}  // namespace shapecache::internal
