/* Uses the C API from C99. Arguments: a fresh daemon's directory, and one with no daemon.
 * Prints the ids of one shape and one pack, for the caller to compare. */
#include <shapecache.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

static shapecache_error error;

static void Check(bool holds, const char* text, int line) {
  if (holds) return;
  fprintf(stderr, "line %d: failed: %s\nlast error: %s\n", line, text, error.message);
  abort();
}

#define COUNT(array) (sizeof(array) / sizeof *(array))
#define CHECK(condition) Check(condition, #condition, __LINE__)
#define CHECK_OK(call) Check((call) == SHAPECACHE_OK, #call, __LINE__)
#define CHECK_FAILS(call, code, text) \
  Check((call) == (code) && strstr(error.message, text) != NULL, #call, __LINE__)
#define CHECK_INVALID(call, text) CHECK_FAILS(call, SHAPECACHE_INVALID_ARGUMENT, text)
#define CHECK_VALUES(values, count, ...)                                             \
  do {                                                                               \
    const int64_t expected[] = {__VA_ARGS__};                                        \
    CHECK((count) == COUNT(expected) && !memcmp(values, expected, sizeof expected)); \
  } while (0)
#define CHECK_WORDS(shape, ...) \
  CHECK_VALUES(shapecache_shape_words(shape), shapecache_shape_word_count(shape), __VA_ARGS__)

static const int64_t kMatrix[] = {2, 2, 3, 3, 1, 8192, 1, 99};
static const int64_t kLastAxis[] = {-1};

static shapecache_client* Connect(const char* runtime_dir, bool strict) {
  const shapecache_options options = {
      .size = sizeof options, .runtime_dir = runtime_dir, .deadline_ms = 60000, .strict = strict};
  shapecache_client* client = NULL;
  CHECK_OK(shapecache_connect(&options, &client, &error));
  return client;
}

static void BuildersNeedNoClient(void) {
  const int64_t extents[] = {2, 3};
  const int64_t strides[] = {1, 2};
  const int64_t too_many[33] = {0};
  int64_t words[SHAPECACHE_MAX_WORDS];
  size_t length = 0;

  CHECK_OK(shapecache_build_dense(SHAPECACHE_FLOAT32, extents, 2, 0, words, &length, &error));
  CHECK_VALUES(words, length, 2, 2, 3, 3, 1, 8192, 1, 99);
  CHECK_OK(shapecache_build_dense(SHAPECACHE_INT64, extents, 2, 'f', words, &length, &error));
  CHECK_VALUES(words, length, 2, 2, 3, 1, 2, 262144, 1, 102);
  CHECK_OK(shapecache_build_strided(SHAPECACHE_BOOL, extents, strides, 2, 0, words, &length, NULL));
  CHECK_VALUES(words, length, 2, 2, 3, 1, 2, 524288, 1, 102);
  CHECK_OK(shapecache_build_dense(SHAPECACHE_UINT8, too_many, 32, 'c', words, &length, &error));
  CHECK(length == SHAPECACHE_MAX_WORDS);
  CHECK_OK(shapecache_build_dense(SHAPECACHE_FLOAT64, NULL, 0, 'c', words, &length, &error));
  CHECK_VALUES(words, length, 0, 0, 1, 16384, 1, 99);

  CHECK_INVALID(shapecache_build_dense(SHAPECACHE_INT8, too_many, 33, 0, words, &length, &error),
                "33");
  CHECK_INVALID(shapecache_build_dense(1234, extents, 2, 0, words, &length, &error), "1234");
  CHECK_INVALID(shapecache_build_dense(SHAPECACHE_INT8, extents, 2, 'x', words, &length, &error),
                "order");
  CHECK_INVALID(
      shapecache_build_strided(SHAPECACHE_INT8, extents, NULL, 2, 0, words, &length, &error),
      "strides is NULL");
  CHECK_VALUES(words, length, 0, 0, 1, 16384, 1, 99);
}

static void HandlesShareBytesAndOutliveTheirClient(const char* runtime_dir) {
  shapecache_client* client = Connect(runtime_dir, true);
  shapecache_shape* first = NULL;
  shapecache_shape* second = NULL;
  bool exists = true;
  char id[SHAPECACHE_ID_SIZE];

  CHECK_OK(shapecache_exists(client, kMatrix, COUNT(kMatrix), &exists, &error));
  CHECK(!exists);
  CHECK_OK(shapecache_get_or_create(client, kMatrix, COUNT(kMatrix), &first, &error));
  CHECK_OK(shapecache_get_or_create(client, kMatrix, COUNT(kMatrix), &second, &error));
  CHECK_OK(shapecache_exists(client, kMatrix, COUNT(kMatrix), &exists, &error));
  CHECK(exists && shapecache_shape_is_shared(first));
  CHECK(shapecache_shape_words(first) == shapecache_shape_words(second));

  shapecache_shape_release(first);
  shapecache_disconnect(client);
  CHECK_WORDS(second, 2, 2, 3, 3, 1, 8192, 1, 99);
  shapecache_shape_id(second, id);
  puts(id);
  shapecache_shape_release(second);
}

static void PackHasItsShapeOffsetsAndDims(const shapecache_client* client) {
  shapecache_tad* rows = NULL;
  bool exists = false;
  char id[SHAPECACHE_ID_SIZE];

  CHECK_OK(shapecache_get_or_create_tad(client, kMatrix, 8, kLastAxis, 1, true, &rows, &error));
  CHECK(shapecache_tad_is_shared(rows));
  CHECK_WORDS(shapecache_tad_shape(rows), 2, 1, 3, 3, 1, 8192, 1, 99);
  CHECK_VALUES(shapecache_tad_offsets(rows), shapecache_tad_count(rows), 0, 3);
  CHECK_VALUES(shapecache_tad_dims(rows), shapecache_tad_dim_count(rows), 1);
  CHECK_OK(shapecache_exists_tad(client, kMatrix, 8, kLastAxis, 1, true, &exists, &error));
  CHECK(exists);
  CHECK_OK(shapecache_exists_tad(client, kMatrix, 8, kLastAxis, 1, false, &exists, &error));
  CHECK(!exists);
  shapecache_tad_id(rows, id);
  puts(id);
  shapecache_tad_release(rows);
}

static void StatsFillWhatTheyKnow(const shapecache_client* client) {
  struct {
    shapecache_stats known;
    uint64_t from_a_later_header;
  } stats = {{.size = sizeof stats}, 77};
  shapecache_stats unset = {0};

  CHECK_OK(shapecache_get_stats(client, &stats.known, &error));
  CHECK(stats.known.size == sizeof stats.known && stats.from_a_later_header == 77);
  CHECK(stats.known.shapes.entries == 2 && stats.known.shapes.bytes == 128);
  CHECK(stats.known.tads.entries == 1 && stats.known.tads.peak_bytes == 16);
  CHECK(stats.known.used_bytes > 0 && stats.known.limit_bytes == 256 << 20);
  CHECK(stats.known.clients >= 1);
  CHECK_INVALID(shapecache_get_stats(client, &unset, &error), "stats.size is 0");
}

static void ViewsThatFailChangeNothing(void) {
  const int64_t axes[] = {0, 0};
  int64_t words[SHAPECACHE_MAX_WORDS] = {2, 2, 3, 3, 1, 8192, 1, 99};
  size_t length = 8;
  int64_t offset = 77;
  shapecache_description facts = {.size = sizeof facts};

  CHECK_INVALID(shapecache_permute(words, &length, axes, 2, &error), "duplicate axis");
  CHECK_INVALID(shapecache_permute(words, NULL, axes, 2, &error), "length is NULL");
  CHECK_INVALID(shapecache_slice(words, &length, 0, 0, 1, 0, &offset, &error), "step");
  CHECK_INVALID(shapecache_slice(words, &length, 0, 0, 1, 1, NULL, &error), "offset is NULL");
  CHECK_VALUES(words, length, 2, 2, 3, 3, 1, 8192, 1, 99);
  CHECK(offset == 77);

  CHECK_OK(shapecache_describe(words, length, &facts, &error));
  CHECK_VALUES(facts.strides, facts.rank, 3, 1);
  CHECK(facts.order == 'c' && facts.ews == 1 && facts.extras == 8192);
  CHECK(!strcmp(shapecache_dtype_name(facts.dtype), "float32") && !shapecache_dtype_name(1234));
  CHECK(shapecache_check_layout(NULL, 8) == 4);
  const int64_t widest[] = {1, 2, INT64_MAX, 8192, 0, 99};
  CHECK_OK(shapecache_describe(widest, COUNT(widest), &facts, &error));
  CHECK(facts.length == 2 && facts.allocation_length == -1);
}

static void BatchGivesAllItsHandlesOrNone(const char* runtime_dir) {
  const int64_t vector[] = {1, 5, 1, 8192, 1, 99};
  shapecache_request requests[] = {{vector, 6}, {kMatrix, 8}, {NULL, 8}};
  shapecache_shape* shapes[3] = {NULL};
  shapecache_client* client = Connect(runtime_dir, true);
  shapecache_local_stats stats = {.size = sizeof stats};

  CHECK_INVALID(shapecache_get_or_create_batch(client, requests, 3, shapes, &error),
                "item 2 of the batch: words is NULL");
  CHECK(shapes[0] == NULL);
  CHECK_OK(shapecache_get_or_create_batch(client, NULL, 0, NULL, &error));
  requests[2] = requests[1];
  CHECK_OK(shapecache_get_or_create_batch(client, requests, 3, shapes, &error));
  CHECK_WORDS(shapes[0], 1, 5, 1, 8192, 1, 99);
  CHECK_WORDS(shapes[2], 2, 2, 3, 3, 1, 8192, 1, 99);

  CHECK_OK(shapecache_get_local_stats(client, &stats, &error));
  CHECK(stats.size == sizeof stats && stats.attached == 1 && stats.attachments == 1);
  CHECK(stats.hits == 2 && stats.misses == 1 && stats.handles == 3);
  CHECK_INVALID(shapecache_print_handles(client, stdin, &error), "cannot write");
  for (size_t i = 0; i < COUNT(requests); ++i) shapecache_shape_release(shapes[i]);
  shapecache_disconnect(client);
}

static void ReshapeTellsViewFromCopy(const shapecache_client* client) {
  shapecache_shape* flat = NULL;
  bool needs_copy = true;

  CHECK_OK(shapecache_reshape(client, kMatrix, 8, kLastAxis, 1, 0, &flat, &needs_copy, &error));
  CHECK(!needs_copy);
  CHECK_WORDS(flat, 1, 6, 1, 8192 + (1 << 27), 1, 99);
  shapecache_shape_release(flat);
  CHECK_OK(shapecache_reshape(client, kMatrix, 8, kLastAxis, 1, 'f', &flat, &needs_copy, &error));
  CHECK(needs_copy);
  CHECK_WORDS(flat, 1, 6, 1, 8192 + (1 << 26), 1, 102);
  shapecache_shape_release(flat);
}

static void PinsAreTheSameForEveryClient(const shapecache_client* client,
                                         const shapecache_client* detached) {
  const int64_t row_words[] = {1, 3, 1, 8192, 1, 99};
  const shapecache_tad* rows = NULL;
  const shapecache_tad* again = NULL;
  const shapecache_shape* row = NULL;

  CHECK_OK(shapecache_pin_tad(client, kMatrix, 8, kLastAxis, 1, false, &rows, &error));
  CHECK_OK(shapecache_pin_tad(detached, kMatrix, 8, kLastAxis, 1, false, &again, &error));
  CHECK_OK(shapecache_pin(detached, row_words, COUNT(row_words), &row, &error));
  CHECK(rows == again);
  CHECK(shapecache_shape_words(row) == shapecache_shape_words(shapecache_tad_shape(rows)));
}

static void BadInputIsRefusedAndChangesNothing(const shapecache_client* client) {
  const int64_t axis[] = {5};
  shapecache_shape* shape = NULL;
  shapecache_tad* tad = NULL;

  CHECK_INVALID(shapecache_get_or_create(client, kMatrix, 7, &shape, &error), "7");
  CHECK_INVALID(shapecache_get_or_create(client, NULL, 0, &shape, &error), "words");
  CHECK_INVALID(shapecache_get_or_create(client, NULL, 8, &shape, &error), "words is NULL");
  CHECK_INVALID(shapecache_get_or_create(NULL, kMatrix, 8, &shape, &error), "client is NULL");
  CHECK_INVALID(shapecache_get_or_create(client, kMatrix, 8, NULL, &error), "shape is NULL");
  CHECK_INVALID(shapecache_get_or_create_tad(client, kMatrix, 8, axis, 1, false, &tad, &error),
                "axis 5");
  CHECK(shapecache_get_or_create(client, kMatrix, 7, &shape, NULL) == SHAPECACHE_INVALID_ARGUMENT);
  CHECK(shape == NULL && tad == NULL);
  shapecache_shape_release(NULL);
  shapecache_tad_release(NULL);
  shapecache_disconnect(NULL);
}

static void OptionsOfALaterHeaderMustBeZero(const char* runtime_dir) {
  struct {
    shapecache_options known;
    uint64_t from_a_later_header;
  } options = {{.size = sizeof options, .runtime_dir = runtime_dir}, 0};
  shapecache_client* client = NULL;

  CHECK_OK(shapecache_connect(&options.known, &client, &error));
  shapecache_disconnect(client);
  options.from_a_later_header = 1;
  CHECK_FAILS(shapecache_connect(&options.known, &client, &error), SHAPECACHE_INCOMPATIBLE,
              "does not know");
  options.known.size = 0;
  CHECK_INVALID(shapecache_connect(&options.known, &client, &error), "options.size is 0");
}

static bool FirstAnswerIsShared(const shapecache_options* options, int64_t length) {
  const int64_t words[] = {1, length, 1, 8192, 1, 99};
  shapecache_client* client = NULL;
  shapecache_shape* shape = NULL;
  CHECK_OK(shapecache_connect(options, &client, &error));
  CHECK_OK(shapecache_get_or_create(client, words, COUNT(words), &shape, &error));
  const bool shared = shapecache_shape_is_shared(shape);
  shapecache_shape_release(shape);
  shapecache_disconnect(client);
  return shared;
}

static void AsyncMissesCountOnlyIfTheSizeCoversThem(const char* runtime_dir) {
  shapecache_options options = {
      .size = sizeof options, .runtime_dir = runtime_dir, .deadline_ms = 60000, .async_misses = 1};
  CHECK(!FirstAnswerIsShared(&options, 9001));
  options.size = offsetof(shapecache_options, async_misses);
  CHECK(FirstAnswerIsShared(&options, 9002));
}

static void WithoutADaemonOnlyStrictCallsFail(const shapecache_client* detached,
                                              const char* empty_dir) {
  const shapecache_options strict = {.size = sizeof strict, .runtime_dir = empty_dir, .strict = 1};
  shapecache_client* client = NULL;
  shapecache_shape* shape = NULL;
  shapecache_local_stats stats = {.size = sizeof stats};
  bool exists = false;

  CHECK_FAILS(shapecache_connect(&strict, &client, &error), SHAPECACHE_UNAVAILABLE, empty_dir);
  CHECK_OK(shapecache_get_or_create(detached, kMatrix, 8, &shape, &error));
  CHECK(!shapecache_shape_is_shared(shape));
  CHECK_WORDS(shape, 2, 2, 3, 3, 1, 8192, 1, 99);
  shapecache_shape_release(shape);
  CHECK(shapecache_exists(detached, kMatrix, 8, &exists, &error) == SHAPECACHE_UNAVAILABLE);
  CHECK_OK(shapecache_get_local_stats(detached, &stats, &error));
  CHECK(!stats.attached && stats.fallbacks.unavailable == 1 && stats.private_cache_bytes > 0);
}

int main(int argc, char** argv) {
  CHECK(argc == 3);
  shapecache_client* client = Connect(argv[1], true);
  shapecache_client* detached = Connect(argv[2], false);

  BuildersNeedNoClient();
  HandlesShareBytesAndOutliveTheirClient(argv[1]);
  PackHasItsShapeOffsetsAndDims(client);
  StatsFillWhatTheyKnow(client);
  ViewsThatFailChangeNothing();
  BatchGivesAllItsHandlesOrNone(argv[1]);
  ReshapeTellsViewFromCopy(client);
  PinsAreTheSameForEveryClient(client, detached);
  BadInputIsRefusedAndChangesNothing(client);
  OptionsOfALaterHeaderMustBeZero(argv[1]);
  AsyncMissesCountOnlyIfTheSizeCoversThem(argv[1]);
  WithoutADaemonOnlyStrictCallsFail(detached, argv[2]);

  shapecache_disconnect(detached);
  shapecache_disconnect(client);
  return 0;
}
