#include "client/lib/call_stack.h"

const bool shapecache::internal::kModuleIsOurs = true;
