/* The C API of libshapecache. It is C99, and is the library's stable ABI.
 *
 * A daemon on each host keeps tensor shapes and TAD packs in shared memory, called the pool. To
 * intern an entry is to find it in the pool (a hit), or to have the daemon add it (a miss). A TAD
 * ("tensor along dimension") pack splits a shape into sub-tensors: it has their shape and the
 * offset of each.
 *
 * Every function is thread-safe and safe across fork(). None lets a C++ exception escape.
 *
 * A function that can fail returns a code. On failure it writes the cause to `error`, which may be
 * NULL, and leaves its outputs as they were.
 *
 * A shape is passed as `words` and `length`: libnd4j's shapeInfo array and the number of 64-bit
 * words in it. The words are the rank, the extents, the strides, `extras` (the dtype and the
 * flags), the element-wise stride (ews) and the order. Strides and offsets count elements, not
 * bytes.
 *
 * A struct that starts with `size` may gain fields at its end. Set `size` to the struct's sizeof
 * before you pass it.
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
#define SHAPECACHE_MAX_WORDS 68   /* The number of words in a shape of the highest rank. */
#define SHAPECACHE_ID_SIZE 33     /* 32 hex digits and a NUL. */
#define SHAPECACHE_TEXT_SIZE 2048 /* Room for any shape's printed form. */

typedef enum shapecache_code {
  SHAPECACHE_OK = 0,
  SHAPECACHE_INVALID_ARGUMENT = 1,  /* The request itself is wrong, so a retry cannot help. */
  SHAPECACHE_UNAVAILABLE = 2,       /* No daemon answered in time. */
  SHAPECACHE_EXHAUSTED = 3,         /* Pool or process memory ran out, or a cap was reached. */
  SHAPECACHE_INCOMPATIBLE = 4,      /* The program, the library or the daemon is too new. */
  SHAPECACHE_PERMISSION_DENIED = 5, /* This user may not use the daemon. */
} shapecache_code;

typedef struct shapecache_error {
  char message[1024]; /* Ends in a NUL. A longer message is cut. */
} shapecache_error;

/* The values of a `dtype` argument. They are those of libnd4j's DataType. */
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

/* Sets `dtype` from a name such as "float32", "HALF", "<f4" or "BF16". */
SHAPECACHE_EXPORT shapecache_code shapecache_parse_dtype(const char* name, int* dtype,
                                                         shapecache_error* error);
/* Returns a string literal such as "float32", or NULL if the value is not a dtype. */
SHAPECACHE_EXPORT const char* shapecache_dtype_name(int dtype);

/* Bits of a shape's `extras` word. */
enum {
  SHAPECACHE_FLAG_EMPTY = 8,
  SHAPECACHE_FLAG_VIEW = 1 << 25, /* libnd4j also uses this bit for a padded array. */
  SHAPECACHE_FLAG_NEEDS_COPY = 1 << 26,
  SHAPECACHE_FLAG_COPY_OFFSET_INPUT_0 = 1 << 27,
};

/* Builders. Each writes a new shape to `words`, which must have room for SHAPECACHE_MAX_WORDS, and
 * sets `length`. They need no client. Rank 0 gives a scalar, and a zero extent gives an empty
 * shape. `order` is 'c', 'f', or 0 for the default. The default is 'c', unless the given strides
 * space the elements evenly only in 'f' order. */

SHAPECACHE_EXPORT shapecache_code shapecache_build_dense(int dtype, const int64_t* extents,
                                                         size_t rank, char order, int64_t* words,
                                                         size_t* length, shapecache_error* error);
/* Builds a shape with the given strides. */
SHAPECACHE_EXPORT shapecache_code shapecache_build_strided(int dtype, const int64_t* extents,
                                                           const int64_t* strides, size_t rank,
                                                           char order, int64_t* words,
                                                           size_t* length, shapecache_error* error);
/* Builds a shape that has SHAPECACHE_FLAG_EMPTY, whatever the extents are. */
SHAPECACHE_EXPORT shapecache_code shapecache_build_empty(int dtype, const int64_t* extents,
                                                         size_t rank, char order, int64_t* words,
                                                         size_t* length, shapecache_error* error);
/* Builds a shape that lies inside a larger dense array, each of whose axes is longer by its
 * padding. Sets `allocation_length` to the number of elements in that larger array. */
SHAPECACHE_EXPORT shapecache_code shapecache_build_padded(
    int dtype, const int64_t* extents, const int64_t* paddings, size_t rank, char order,
    int64_t* words, size_t* length, int64_t* allocation_length, shapecache_error* error);

/* Derived shapes. They need no client. Each replaces the shape in `words` and `length` with its
 * result, so `words` must have room for SHAPECACHE_MAX_WORDS. Negative axes count from the end. */

/* These two change the dtype or the order, and keep the flags. They keep the strides too, unless
 * `dense` is set, which gives the strides of a dense array. */
SHAPECACHE_EXPORT shapecache_code shapecache_with_dtype(int64_t* words, size_t* length, int dtype,
                                                        bool dense, shapecache_error* error);
SHAPECACHE_EXPORT shapecache_code shapecache_with_order(int64_t* words, size_t* length, char order,
                                                        bool dense, shapecache_error* error);
/* Sets bits of `extras`. Dtype bits are refused. */
SHAPECACHE_EXPORT shapecache_code shapecache_with_flags(int64_t* words, size_t* length,
                                                        int64_t bits, shapecache_error* error);
/* Clears bits of `extras`; -1 clears all flags. The dtype and SHAPECACHE_FLAG_EMPTY are never
 * cleared. */
SHAPECACHE_EXPORT shapecache_code shapecache_without_flags(int64_t* words, size_t* length,
                                                           int64_t bits, shapecache_error* error);
/* Keeps only the listed axes, in the listed order and with their strides. */
SHAPECACHE_EXPORT shapecache_code shapecache_sub_array(int64_t* words, size_t* length,
                                                       const int64_t* axes, size_t axis_count,
                                                       shapecache_error* error);
/* Rewrites the words as a builder would write them. libnd4j has several encodings of the same
 * shape, and this makes them equal. */
SHAPECACHE_EXPORT shapecache_code shapecache_canonical(int64_t* words, size_t* length,
                                                       shapecache_error* error);

/* Views. These are derived shapes that follow NumPy's rules. Each keeps the dtype and the order,
 * and drops the flags. */

/* Reorders the axes: axis i of the result is axis `axes[i]` of the input. Every axis must be listed
 * once. */
SHAPECACHE_EXPORT shapecache_code shapecache_permute(int64_t* words, size_t* length,
                                                     const int64_t* axes, size_t axis_count,
                                                     shapecache_error* error);
/* Applies Python's start:stop:step to one axis. A negative bound counts from the end, and a bound
 * that is out of range is clamped, so INT64_MAX, INT64_MIN, -1 reverses the axis. Sets `offset` to
 * the offset of the slice's first element, relative to the input's first element. */
SHAPECACHE_EXPORT shapecache_code shapecache_slice(int64_t* words, size_t* length, int64_t axis,
                                                   int64_t start, int64_t stop, int64_t step,
                                                   int64_t* offset, shapecache_error* error);
SHAPECACHE_EXPORT shapecache_code shapecache_broadcast_to(int64_t* words, size_t* length,
                                                          const int64_t* extents, size_t rank,
                                                          shapecache_error* error);
/* Drops the listed axes or, if `axes` is NULL, all axes of extent 1. */
SHAPECACHE_EXPORT shapecache_code shapecache_squeeze(int64_t* words, size_t* length,
                                                     const int64_t* axes, size_t axis_count,
                                                     shapecache_error* error);
/* Adds axes of extent 1. `axes` are their places in the result. */
SHAPECACHE_EXPORT shapecache_code shapecache_expand_dims(int64_t* words, size_t* length,
                                                         const int64_t* axes, size_t axis_count,
                                                         shapecache_error* error);

/* Gives the dense shape of the result of an element-wise operation on this shape and `other`. */
SHAPECACHE_EXPORT shapecache_code shapecache_broadcast_with(int64_t* words, size_t* length,
                                                            const int64_t* other,
                                                            size_t other_length,
                                                            shapecache_error* error);
/* Gives the dense shape of the result of a reduction along `dims`. As for a TAD pack, an empty list
 * means all axes. */
SHAPECACHE_EXPORT shapecache_code shapecache_reduced(int64_t* words, size_t* length,
                                                     const int64_t* dims, size_t dim_count,
                                                     bool keep_dims, shapecache_error* error);
/* Like shapecache_reshape, but replaces the words and interns nothing. */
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
  int64_t ews;    /* The element-wise stride, as the words state it. */
  int64_t length; /* The number of elements: 0 if empty, 1 for a scalar. */
  /* The number of elements from the lowest offset to the highest, or -1 if that is 2^63. */
  int64_t allocation_length;
  int dtype;
  char order;
  bool is_empty;
  /* Whether the elements have no gaps in the shape's order. The strides decide this, not `ews`. */
  bool is_contiguous;
  char id[SHAPECACHE_ID_SIZE];
} shapecache_description;

SHAPECACHE_EXPORT shapecache_code shapecache_describe(const int64_t* words, size_t length,
                                                      shapecache_description* description,
                                                      shapecache_error* error);
/* Sets `offset` to the offset of the element at `index`, relative to element [0, 0, ...]. A
 * negative index counts from the end of its axis. */
SHAPECACHE_EXPORT shapecache_code shapecache_offset_of(const int64_t* words, size_t length,
                                                       const int64_t* index, size_t rank,
                                                       int64_t* offset, shapecache_error* error);
/* Writes text such as "float32[2, 3] strides=[3, 1] order=c ews=1". `text` must have room for
 * SHAPECACHE_TEXT_SIZE bytes. */
SHAPECACHE_EXPORT shapecache_code shapecache_to_string(const int64_t* words, size_t length,
                                                       char* text, shapecache_error* error);
/* Runs libnd4j's layout check. The words need not be valid. Returns 0 if they pass, or else a sum
 * of these: 1 if a stride is less than the next inner stride times its extent, 2 if the ews does
 * not match the strides, and 4 if the rank is out of range or does not match `length`. */
SHAPECACHE_EXPORT int shapecache_check_layout(const int64_t* words, size_t length);

/* Clients. One per process is enough. If the daemon is absent, hung or full, a client that is not
 * strict returns private copies: correct entries in this process's own memory. It reconnects by
 * itself when a daemon is back. */

typedef struct shapecache_client shapecache_client;

/* Zero selects the default for every field. If the program is compiled with a newer header, the
 * fields that this library does not know must be zero. */
typedef struct shapecache_options {
  size_t size;
  const char* name; /* Default: $SHAPECACHE_CLIENT_NAME, else host name and program. */
  /* The directory of the daemon's sockets. Default: $SHAPECACHE_RUNTIME_DIR, else
   * /tmp/shapecache-UID, else /run/shapecache. */
  const char* runtime_dir;
  uint32_t deadline_ms; /* How long one request waits for the daemon. Default: 2000. */
  uint32_t strict;      /* If not 0, fail instead of returning a private copy. */
  /* If not 0, a miss on a shape or on a pack of up to 4,096 offsets returns a private copy at once,
   * and the daemon adds the entry in the background. The field has 64 bits so that the struct ends
   * without padding, which a field added later could overlap. */
  uint64_t async_misses;
} shapecache_options;

/* Creates a client. `options` may be NULL. It succeeds without a daemon, unless the client is
 * strict. */
SHAPECACHE_EXPORT shapecache_code shapecache_connect(const shapecache_options* options,
                                                     shapecache_client** client,
                                                     shapecache_error* error);
/* Destroys the client. Its handles and pins stay valid. Accepts NULL. */
SHAPECACHE_EXPORT void shapecache_disconnect(shapecache_client* client);

/* Sends this process's warnings to `handler`, or to standard error again if that is NULL. `message`
 * is one line, and is valid only during the call. The handler runs on a thread that is inside the
 * library, with no lock held. A call of the previous handler may still be under way when this
 * returns. */
SHAPECACHE_EXPORT void shapecache_set_warning_handler(void (*handler)(const char* message,
                                                                      void* context),
                                                      void* context);

/* Handles. A handle refers to an interned shape or TAD pack. Its bytes stay valid and unchanged
 * until it is released, even across eviction, a clear of the pool, fork(), disconnection or the
 * daemon's death. The getters need a live handle, and do not accept NULL. */

typedef struct shapecache_shape shapecache_shape;
typedef struct shapecache_tad shapecache_tad;

/* Interns a shape. Release the handle with shapecache_shape_release. */
SHAPECACHE_EXPORT shapecache_code shapecache_get_or_create(const shapecache_client* client,
                                                           const int64_t* words, size_t length,
                                                           shapecache_shape** shape,
                                                           shapecache_error* error);
/* Accepts NULL. */
SHAPECACHE_EXPORT void shapecache_shape_release(shapecache_shape* shape);

SHAPECACHE_EXPORT const int64_t* shapecache_shape_words(const shapecache_shape* shape);
SHAPECACHE_EXPORT size_t shapecache_shape_word_count(const shapecache_shape* shape);
/* Returns true if the shape came from the pool, and false if it is a private copy. */
SHAPECACHE_EXPORT bool shapecache_shape_is_shared(const shapecache_shape* shape);
/* Writes the shape's id, which is the same on every host. `id` must have room for
 * SHAPECACHE_ID_SIZE bytes. */
SHAPECACHE_EXPORT void shapecache_shape_id(const shapecache_shape* shape, char* id);

/* Interns the TAD pack of a shape. `dims` names the axes that stay inside each sub-tensor. With
 * `keep_dims`, the sub-tensor's shape keeps the other axes too, with extent 1. Release the handle
 * with shapecache_tad_release. */
SHAPECACHE_EXPORT shapecache_code shapecache_get_or_create_tad(
    const shapecache_client* client, const int64_t* words, size_t length, const int64_t* dims,
    size_t dim_count, bool keep_dims, shapecache_tad** tad, shapecache_error* error);
/* Accepts NULL. */
SHAPECACHE_EXPORT void shapecache_tad_release(shapecache_tad* tad);

/* Returns the shape of each sub-tensor. It belongs to `tad`: do not release it. */
SHAPECACHE_EXPORT const shapecache_shape* shapecache_tad_shape(const shapecache_tad* tad);
/* These return the offset at which each sub-tensor starts, and the number of sub-tensors. */
SHAPECACHE_EXPORT const int64_t* shapecache_tad_offsets(const shapecache_tad* tad);
SHAPECACHE_EXPORT size_t shapecache_tad_count(const shapecache_tad* tad);
/* Returns the normalised dims, which are non-negative, ascending and distinct. */
SHAPECACHE_EXPORT const int64_t* shapecache_tad_dims(const shapecache_tad* tad);
SHAPECACHE_EXPORT size_t shapecache_tad_dim_count(const shapecache_tad* tad);
SHAPECACHE_EXPORT bool shapecache_tad_keep_dims(const shapecache_tad* tad);
/* Returns the words of the shape that was split into sub-tensors. */
SHAPECACHE_EXPORT const int64_t* shapecache_tad_input_words(const shapecache_tad* tad);
SHAPECACHE_EXPORT size_t shapecache_tad_input_word_count(const shapecache_tad* tad);
/* Gives a formula for the offsets, as `count` extents and strides. Think of nested loops over these
 * extents, the last one innermost: each offset in turn is the sum of every loop index times its
 * stride. Both arrays must have room for SHAPECACHE_MAX_RANK. */
SHAPECACHE_EXPORT shapecache_code shapecache_tad_outer_axes(const shapecache_tad* tad,
                                                            int64_t* extents, int64_t* strides,
                                                            size_t* count, shapecache_error* error);
SHAPECACHE_EXPORT bool shapecache_tad_is_shared(const shapecache_tad* tad);
SHAPECACHE_EXPORT void shapecache_tad_id(const shapecache_tad* tad, char* id);

/* Batches. They return a handle for each request, in order, and make at most one round trip to the
 * daemon per 1,024 misses. Release each handle. A call that fails returns no handles. The two
 * request structs will never gain a field. */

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

/* Pins. A pin is a handle that lasts for the life of the process, for code that keeps raw pointers
 * and compares them. Equal requests always return the same pin, even if it is a private copy, and
 * across a restart of the daemon, a clear of the pool and fork(). Do not release a pin. */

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

/* The statistics of one of the pool's two caches. This struct will never gain a field. */
typedef struct shapecache_cache_stats {
  uint64_t entries;
  uint64_t bytes; /* Payload only: 8 per word of a shape, or each offset table once. */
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
  uint64_t held_bytes; /* The part of `used_bytes` that clients' handles keep from eviction. */
  uint64_t clients;
} shapecache_stats;

SHAPECACHE_EXPORT shapecache_code shapecache_get_stats(const shapecache_client* client,
                                                       shapecache_stats* stats,
                                                       shapecache_error* error);

/* Questions about one client. They need no daemon. */

/* Counts the requests that got a private copy, by reason. This struct will never gain a field. */
typedef struct shapecache_fallback_stats {
  uint64_t unavailable; /* There was no daemon, or it refused this client. */
  uint64_t timeout;     /* The daemon did not answer within the deadline. */
  uint64_t exhausted;   /* The pool had no room: raise --memory-limit. */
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
  uint64_t private_cache_bytes; /* The size of the private copies kept for reuse. */
  uint64_t old_arena_bytes;     /* Memory of earlier pools that live handles still keep. */
  uint64_t async_copies;        /* Misses that did not wait. They are not fallbacks. */
} shapecache_local_stats;

SHAPECACHE_EXPORT shapecache_code shapecache_get_local_stats(const shapecache_client* client,
                                                             shapecache_local_stats* stats,
                                                             shapecache_error* error);

/* Helps to find leaked handles. Prints how many shared handles are live and, if
 * SHAPECACHE_TRACK_HANDLES=1 was set when the client connected, their keys and the stacks that made
 * them. */
SHAPECACHE_EXPORT shapecache_code shapecache_print_handles(const shapecache_client* client,
                                                           FILE* out, shapecache_error* error);

#ifdef __cplusplus
}
#endif

#endif /* SHAPECACHE_H */
