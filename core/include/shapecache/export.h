#pragma once

// Marks a name that libshapecache exports. Everything else is hidden.
#define SHAPECACHE_EXPORT __attribute__((visibility("default")))

// Makes callers bypass the procedure linkage table. It marks functions so short that the extra jump
// would be a measurable part of their time.
#if __has_attribute(noplt)
#define SHAPECACHE_NO_PLT __attribute__((noplt))
#else
#define SHAPECACHE_NO_PLT
#endif
