#pragma once

// Marks a name that libshapecache exports. Everything else is hidden.
#define SHAPECACHE_EXPORT __attribute__((visibility("default")))
