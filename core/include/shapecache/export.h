#pragma once

// Marks a name that libshapecache exports. Everything else is hidden.
#define SHAPECACHE_EXPORT __attribute__((visibility("default")))

// Marks a function so short that the jump through the procedure linkage table would show.
#if __has_attribute(noplt)
#define SHAPECACHE_NO_PLT __attribute__((noplt))
#else
#define SHAPECACHE_NO_PLT
#endif
