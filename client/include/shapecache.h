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
#include <stdio.h>

#include "shapecache/export.h"

#ifdef __cplusplus
extern "C" {
#endif

#define SHAPECACHE_MAX_RANK 32
#define SHAPECACHE_MAX_WORDS 68   /* The length of a shape of the highest rank. */
#define SHAPECACHE_ID_SIZE 33     /* 32 hex digits and a NUL. */
#define SHAPECACHE_TEXT_SIZE 2048 /* Room for any shape's printed form. */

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

/* Reads a name such as "float32", "HALF", "<f4" or "BF16". */
SHAPECACHE_EXPORT shapecache_code shapecache_parse_dtype(const char* name, int* dtype,
                                                         shapecache_error* error);
/* A string literal such as "float32", or NULL if the value is not a dtype. */
SHAPECACHE_EXPORT const char* shapecache_dtype_name(int dtype);

/* Bits of a shape's `extras` word. */
enum {
  SHAPECACHE_FLAG_EMPTY = 8,
  SHAPECACHE_FLAG_VIEW = 1 << 25, /* Also that of a padded array. */
  SHAPECACHE_FLAG_NEEDS_COPY = 1 << 26,
  SHAPECACHE_FLAG_COPY_OFFSET_INPUT_0 = 1 << 27,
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
/* Has SHAPECACHE_FLAG_EMPTY whatever the extents are. */
SHAPECACHE_EXPORT shapecache_code shapecache_build_empty(int dtype, const int64_t* extents,
                                                         size_t rank, char order, int64_t* words,
                                                         size_t* length, shapecache_error* error);
/* Lies in a dense array of extent + padding per axis, which has `allocation_length` elements. */
SHAPECACHE_EXPORT shapecache_code shapecache_build_padded(
    int dtype, const int64_t* extents, const int64_t* paddings, size_t rank, char order,
    int64_t* words, size_t* length, int64_t* allocation_length, shapecache_error* error);

/* Derived shapes. They need no client. Each replaces the shape in `words` and `length` with its
 * result, so `words` must have room for SHAPECACHE_MAX_WORDS. Negative axes count from the end. */

/* These two keep the flags and, unless `dense` is set, the strides. */
SHAPECACHE_EXPORT shapecache_code shapecache_with_dtype(int64_t* words, size_t* length, int dtype,
                                                        bool dense, shapecache_error* error);
SHAPECACHE_EXPORT shapecache_code shapecache_with_order(int64_t* words, size_t* length, char order,
                                                        bool dense, shapecache_error* error);
/* Sets bits of `extras`. Dtype bits are refused. */
SHAPECACHE_EXPORT shapecache_code shapecache_with_flags(int64_t* words, size_t* length,
                                                        int64_t bits, shapecache_error* error);
/* Clears bits of `extras`: with -1, all flags. The dtype and SHAPECACHE_FLAG_EMPTY always stay. */
SHAPECACHE_EXPORT shapecache_code shapecache_without_flags(int64_t* words, size_t* length,
                                                           int64_t bits, shapecache_error* error);
/* The listed axes in the listed order, with their strides. */
SHAPECACHE_EXPORT shapecache_code shapecache_sub_array(int64_t* words, size_t* length,
                                                       const int64_t* axes, size_t axis_count,
                                                       shapecache_error* error);
/* The words that a builder would give: unites libnd4j's several spellings of one shape. */
SHAPECACHE_EXPORT shapecache_code shapecache_canonical(int64_t* words, size_t* length,
                                                       shapecache_error* error);

/* Views, by NumPy's rules. Each keeps the dtype and the order, and drops the flags. */

/* Every axis must be listed once. */
SHAPECACHE_EXPORT shapecache_code shapecache_permute(int64_t* words, size_t* length,
                                                     const int64_t* axes, size_t axis_count,
                                                     shapecache_error* error);
/* Python's start:stop:step along one axis. A bound that is negative counts from the end, and one
 * that is out of range stands for that end, so INT64_MAX, INT64_MIN, -1 reverses the axis. `offset`
 * is set to that of the slice's first element, from that of its input. */
SHAPECACHE_EXPORT shapecache_code shapecache_slice(int64_t* words, size_t* length, int64_t axis,
                                                   int64_t start, int64_t stop, int64_t step,
                                                   int64_t* offset, shapecache_error* error);
SHAPECACHE_EXPORT shapecache_code shapecache_broadcast_to(int64_t* words, size_t* length,
                                                          const int64_t* extents, size_t rank,
                                                          shapecache_error* error);
/* Drops the listed axes or, if `axes` is NULL, all of extent 1. */
SHAPECACHE_EXPORT shapecache_code shapecache_squeeze(int64_t* words, size_t* length,
                                                     const int64_t* axes, size_t axis_count,
                                                     shapecache_error* error);
/* Adds axes of extent 1. `axes` are their places in the result. */
SHAPECACHE_EXPORT shapecache_code shapecache_expand_dims(int64_t* words, size_t* length,
                                                         const int64_t* axes, size_t axis_count,
                                                         shapecache_error* error);

/* The dense shape of an element-wise operation on this shape and `other`. */
SHAPECACHE_EXPORT shapecache_code shapecache_broadcast_with(int64_t* words, size_t* length,
                                                            const int64_t* other,
                                                            size_t other_length,
                                                            shapecache_error* error);
/* The dense shape of a reduction. `dims` are read as a TAD pack's are, so none means all axes. */
SHAPECACHE_EXPORT shapecache_code shapecache_reduced(int64_t* words, size_t* length,
                                                     const int64_t* dims, size_t dim_count,
                                                     bool keep_dims, shapecache_error* error);
/* As shapecache_reshape, but it interns nothing. */
SHAPECACHE_EXPORT shapecache_code shapecache_reshape_words(int64_t* words, size_t* length,
                                                           const int64_t* extents, size_t rank,
                                                           char order, bool* needs_copy,
                                                           shapecache_error* error);

/* Queries. They need no client. */

typedef struct shapecache_description {
  size_t size; /* On return, how many bytes were filled. */
  size_t rank;
  const int64_t* extents; /* These two point into the words that were described. */
  const int64_t* strides;
  int64_t extras;
  int64_t ews;               /* The element-wise stride, as the words state it. */
  int64_t length;            /* The number of elements: 0 if empty, 1 for a scalar. */
  int64_t allocation_length; /* From the lowest offset to the highest; -1 if that is 2^63. */
  int dtype;
  char order;
  bool is_empty;
  bool is_contiguous; /* Has no gaps in its order. Judged by the strides, not by `ews`. */
  char id[SHAPECACHE_ID_SIZE];
} shapecache_description;

SHAPECACHE_EXPORT shapecache_code shapecache_describe(const int64_t* words, size_t length,
                                                      shapecache_description* description,
                                                      shapecache_error* error);
/* Where an element is, counted from element [0, 0, ...]. Negative values count from the end. */
SHAPECACHE_EXPORT shapecache_code shapecache_offset_of(const int64_t* words, size_t length,
                                                       const int64_t* index, size_t rank,
                                                       int64_t* offset, shapecache_error* error);
/* Such as "float32[2, 3] strides=[3, 1] order=c ews=1". `text` must have room for
 * SHAPECACHE_TEXT_SIZE. */
SHAPECACHE_EXPORT shapecache_code shapecache_to_string(const int64_t* words, size_t length,
                                                       char* text, shapecache_error* error);
/* libnd4j's layout check, for any words: 0, or the sum of 1 if a stride is too short, 2 if the ews
 * is wrong, and 4 if the rank is. */
SHAPECACHE_EXPORT int shapecache_check_layout(const int64_t* words, size_t length);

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
SHAPECACHE_EXPORT bool shapecache_tad_keep_dims(const shapecache_tad* tad);
/* The shape that was split. */
SHAPECACHE_EXPORT const int64_t* shapecache_tad_input_words(const shapecache_tad* tad);
SHAPECACHE_EXPORT size_t shapecache_tad_input_word_count(const shapecache_tad* tad);
/* The table in closed form. Write i in the mixed radix of `extents`, last digit fastest: offset i
 * is the sum of each digit times its stride. Both must have room for SHAPECACHE_MAX_RANK. */
SHAPECACHE_EXPORT shapecache_code shapecache_tad_outer_axes(const shapecache_tad* tad,
                                                            int64_t* extents, int64_t* strides,
                                                            size_t* count, shapecache_error* error);
SHAPECACHE_EXPORT bool shapecache_tad_is_shared(const shapecache_tad* tad);
SHAPECACHE_EXPORT void shapecache_tad_id(const shapecache_tad* tad, char* id);

/* Batches. They give a handle for each request, in order, with at most one round trip per 1,024
 * misses. Release each handle. If a call fails, it gives none. The two structs never gain a field.
 */

typedef struct shapecache_request {
  const int64_t* words;
  size_t length;
} shapecache_request;

typedef struct shapecache_tad_request {
  const int64_t* words;
  size_t length;
  const int64_t* dims;
  size_t dim_count;
  bool keep_dims;
} shapecache_tad_request;

SHAPECACHE_EXPORT shapecache_code shapecache_get_or_create_batch(const shapecache_client* client,
                                                                 const shapecache_request* requests,
                                                                 size_t count,
                                                                 shapecache_shape** shapes,
                                                                 shapecache_error* error);
SHAPECACHE_EXPORT shapecache_code shapecache_get_or_create_tad_batch(
    const shapecache_client* client, const shapecache_tad_request* requests, size_t count,
    shapecache_tad** tads, shapecache_error* error);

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

/* Questions about one client. They need no daemon. */

/* Requests that were answered with a private copy, by reason. It never gains a field. */
typedef struct shapecache_fallback_stats {
  uint64_t unavailable; /* No daemon, or one that refused this client. */
  uint64_t timeout;     /* The daemon did not answer within the deadline. */
  uint64_t exhausted;   /* The pool had no room. */
  uint64_t handles;     /* The client had as many shared handles as the daemon allows. */
} shapecache_fallback_stats;

typedef struct shapecache_local_stats {
  size_t size;       /* On return, how many bytes were filled. */
  uint64_t attached; /* 1 if connected to a daemon, as far as the client has noticed. */
  uint64_t hits;     /* Answered from shared memory with no round trip. */
  uint64_t misses;   /* All other requests. */
  shapecache_fallback_stats fallbacks;
  uint64_t attachments;         /* Pools attached to. Grows by one per restart or resize. */
  uint64_t handles;             /* Live shared handles. */
  uint64_t private_cache_bytes; /* Private copies kept for reuse. */
  uint64_t old_arena_bytes;     /* The memory that live handles keep of earlier pools. */
  uint64_t async_copies;        /* Misses that did not wait. They are not fallbacks. */
} shapecache_local_stats;

SHAPECACHE_EXPORT shapecache_code shapecache_get_local_stats(const shapecache_client* client,
                                                             shapecache_local_stats* stats,
                                                             shapecache_error* error);

/* For leak hunts: prints how many shared handles are live and, if SHAPECACHE_TRACK_HANDLES=1 was
 * set when the client connected, their keys and the stacks that made them. */
SHAPECACHE_EXPORT shapecache_code shapecache_print_handles(const shapecache_client* client,
                                                           FILE* out, shapecache_error* error);

#ifdef __cplusplus
}
#endif

#endif /* SHAPECACHE_H */
