// /healthz and /readyz, which prometheus-cpp's server has no way to add but civetweb's callbacks.
#pragma once

#include "server/status.h"

struct CivetCallbacks;

namespace shapecache::server {

// For the process's one HTTP server, which `status` must outlive.
const CivetCallbacks* ProbeCallbacks(const Status& status);

}  // namespace shapecache::server
