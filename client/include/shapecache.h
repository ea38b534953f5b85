/* The C API of libshapecache: C99, and the stable ABI.
 *
 * Every function is thread-safe and safe across fork(). No C++ exception leaves one.
 *
 * A function that can fail returns a code. On failure it writes the cause to `error`, which may be
 * NULL, and leaves its outputs as they were.
 *
 * A shape is passed as `words` and `length`: libnd4j's shapeInfo and its number of words.
 *
 * A struct that starts with `size` may gain fields at its end. Set `size` to its sizeof.
 */
#ifndef SHAPECACHE_H
#define SHAPECACHE_H

#include <stdbool.h>
#include <stddef.h>
#include <stdint.h>

#include "shapecache/export.h"

#ifdef __cplusplus
extern "C" {
#endif

#define SHAPECACHE_MAX_WORDS 68 /* The length of a shape of the highest rank, 32. */
#define SHAPECACHE_ID_SIZE 33   /* 32 hex digits and a NUL. */

typedef enum shapecache_code {
  SHAPECACHE_OK = 0,
  SHAPECACHE_INVALID_ARGUMENT = 1,  /* The request is wrong, and would be wrong anywhere. */
  SHAPECACHE_UNAVAILABLE = 2,       /* No daemon answered in time. */
  SHAPECACHE_EXHAUSTED = 3,         /* The pool, a stated cap or this process's memory is full. */
  SHAPECACHE_INCOMPATIBLE = 4,      /* The program, the library or the daemon is too new. */
  SHAPECACHE_PERMISSION_DENIED = 5, /* This user may not use the daemon. */
} shapecache_code;

typedef struct shapecache_error {
  char message[1024]; /* Ends in a NUL. A longer message is cut. */
} shapecache_error;

/* The values of a `dtype`: libnd4j's DataType. */
enum {
  SHAPECACHE_BOOL = 1,
  SHAPECACHE_FLOAT16 = 3,
  SHAPECACHE_FLOAT32 = 5,
  SHAPECACHE_FLOAT64 = 6,
  SHAPECACHE_INT8 = 7,
  SHAPECACHE_INT16 = 8,
  SHAPECACHE_INT32 = 9,
  SHAPECACHE_INT64 = 10,
  SHAPECACHE_UINT8 = 11,
  SHAPECACHE_UINT16 = 12,
  SHAPECACHE_UINT32 = 13,
  SHAPECACHE_UINT64 = 14,
  SHAPECACHE_BFLOAT16 = 17,
  SHAPECACHE_UTF8 = 50,
  SHAPECACHE_UTF16 = 51,
  SHAPECACHE_UTF32 = 52,
};

/* Builders. They need no client. `words` must have room for SHAPECACHE_MAX_WORDS. Rank 0 gives a
 * scalar, and a zero extent an empty shape. `order` is 'c', 'f', or 0 for the default: 'c', unless
 * the strides given are regular only in 'f'. */

SHAPECACHE_EXPORT shapecache_code shapecache_build_dense(int dtype, const int64_t* extents,
                                                         size_t rank, char order, int64_t* words,
                                                         size_t* length, shapecache_error* error);
/* Strides count elements. */
SHAPECACHE_EXPORT shapecache_code shapecache_build_strided(int dtype, const int64_t* extents,
                                                           const int64_t* strides, size_t rank,
                                                           char order, int64_t* words,
                                                           size_t* length, shapecache_error* error);

/* Clients. One per process is enough. With the daemon absent, hung or full, a client that is not
 * strict answers with correct private copies, and reattaches by itself. */

typedef struct shapecache_client shapecache_client;

/* Zero is every field's default. A field that this library does not know must be zero. */
typedef struct shapecache_options {
  size_t size;
  const char* name;        /* Default: $SHAPECACHE_CLIENT_NAME, else host name and program. */
  const char* runtime_dir; /* Default: $SHAPECACHE_RUNTIME_DIR, else the standard directories. */
  uint32_t deadline_ms;    /* How long one request waits for the daemon. Default: 2000. */
  uint32_t strict;         /* If not 0, fail where the client would answer with a private copy. */
  /* If not 0, a small miss gets a private copy at once, and is shared later. It has 64 bits
   * so that the struct has no padding for a later field to fall into. */
  uint64_t async_misses;
} shapecache_options;

/* `options` may be NULL. Needs no daemon unless the client is strict. */
SHAPECACHE_EXPORT shapecache_code shapecache_connect(const shapecache_options* options,
                                                     shapecache_client** client,
                                                     shapecache_error* error);
/* Handles and pins stay valid. Accepts NULL. */
SHAPECACHE_EXPORT void shapecache_disconnect(shapecache_client* client);

/* Sends this process's warnings to `handler`, or to standard error again if that is NULL. `message`
 * is one line, and lasts for the call. The handler runs on a thread that is inside the library,
 * with no lock held. A call of the previous handler may still be under way when this returns. */
SHAPECACHE_EXPORT void shapecache_set_warning_handler(void (*handler)(const char* message,
                                                                      void* context),
                                                      void* context);

/* Handles. Their bytes never change or vanish until they are released: not on eviction, clear,
 * fork(), disconnection or the daemon's death. The getters take a live handle, never NULL. */

typedef struct shapecache_shape shapecache_shape;
typedef struct shapecache_tad shapecache_tad;

SHAPECACHE_EXPORT shapecache_code shapecache_get_or_create(const shapecache_client* client,
                                                           const int64_t* words, size_t length,
                                                           shapecache_shape** shape,
                                                           shapecache_error* error);
/* Accepts NULL. */
SHAPECACHE_EXPORT void shapecache_shape_release(shapecache_shape* shape);

SHAPECACHE_EXPORT const int64_t* shapecache_shape_words(const shapecache_shape* shape);
SHAPECACHE_EXPORT size_t shapecache_shape_word_count(const shapecache_shape* shape);
/* False for a private copy. */
SHAPECACHE_EXPORT bool shapecache_shape_is_shared(const shapecache_shape* shape);
/* The same on every host. `id` must have room for SHAPECACHE_ID_SIZE. */
SHAPECACHE_EXPORT void shapecache_shape_id(const shapecache_shape* shape, char* id);

/* `dims` names the axes that stay inside each sub-tensor. */
SHAPECACHE_EXPORT shapecache_code shapecache_get_or_create_tad(
    const shapecache_client* client, const int64_t* words, size_t length, const int64_t* dims,
    size_t dim_count, bool keep_dims, shapecache_tad** tad, shapecache_error* error);
/* Accepts NULL. */
SHAPECACHE_EXPORT void shapecache_tad_release(shapecache_tad* tad);

/* The shape of each sub-tensor. It belongs to `tad`: do not release it. */
SHAPECACHE_EXPORT const shapecache_shape* shapecache_tad_shape(const shapecache_tad* tad);
/* Where each sub-tensor starts, in elements, and how many there are. */
SHAPECACHE_EXPORT const int64_t* shapecache_tad_offsets(const shapecache_tad* tad);
SHAPECACHE_EXPORT size_t shapecache_tad_count(const shapecache_tad* tad);
/* The normalised dims: non-negative, ascending and distinct. */
SHAPECACHE_EXPORT const int64_t* shapecache_tad_dims(const shapecache_tad* tad);
SHAPECACHE_EXPORT size_t shapecache_tad_dim_count(const shapecache_tad* tad);
SHAPECACHE_EXPORT bool shapecache_tad_is_shared(const shapecache_tad* tad);
SHAPECACHE_EXPORT void shapecache_tad_id(const shapecache_tad* tad, char* id);

/* Interns the shape with new extents, of which one may be -1, and tells whether its data would have
 * to be copied. `order` is 'c', 'f', or 0 for the input's. */
SHAPECACHE_EXPORT shapecache_code shapecache_reshape(const shapecache_client* client,
                                                     const int64_t* words, size_t length,
                                                     const int64_t* extents, size_t rank,
                                                     char order, shapecache_shape** shape,
                                                     bool* needs_copy, shapecache_error* error);

/* Pins, for code that keeps raw pointers and compares them: one handle per key for the life of the
 * process, across fallback, restart, clear and fork(). Do not release them. */

SHAPECACHE_EXPORT shapecache_code shapecache_pin(const shapecache_client* client,
                                                 const int64_t* words, size_t length,
                                                 const shapecache_shape** shape,
                                                 shapecache_error* error);
SHAPECACHE_EXPORT shapecache_code shapecache_pin_tad(const shapecache_client* client,
                                                     const int64_t* words, size_t length,
                                                     const int64_t* dims, size_t dim_count,
                                                     bool keep_dims, const shapecache_tad** tad,
                                                     shapecache_error* error);

/* Questions about the pool. They fail if no daemon can answer. */

SHAPECACHE_EXPORT shapecache_code shapecache_exists(const shapecache_client* client,
                                                    const int64_t* words, size_t length,
                                                    bool* exists, shapecache_error* error);
SHAPECACHE_EXPORT shapecache_code shapecache_exists_tad(const shapecache_client* client,
                                                        const int64_t* words, size_t length,
                                                        const int64_t* dims, size_t dim_count,
                                                        bool keep_dims, bool* exists,
                                                        shapecache_error* error);

/* One of the pool's two caches. It never gains a field. */
typedef struct shapecache_cache_stats {
  uint64_t entries;
  uint64_t bytes; /* Payload. Shapes: 8 per word. TAD packs: each offset table, once. */
  uint64_t peak_entries;
  uint64_t peak_bytes;
  uint64_t hits;
  uint64_t misses;
  uint64_t evictions;
} shapecache_cache_stats;

typedef struct shapecache_stats {
  size_t size; /* On return, how many bytes were filled: fewer if this library is older. */
  shapecache_cache_stats shapes;
  shapecache_cache_stats tads;
  uint64_t used_bytes; /* Entries, tables and their index. */
  uint64_t limit_bytes;
  uint64_t held_bytes; /* The part of `used_bytes` that workers' handles keep from eviction. */
  uint64_t clients;
} shapecache_stats;

SHAPECACHE_EXPORT shapecache_code shapecache_get_stats(const shapecache_client* client,
                                                       shapecache_stats* stats,
                                                       shapecache_error* error);

#ifdef __cplusplus
}
#endif

#endif /* SHAPECACHE_H */
