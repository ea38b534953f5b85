/* Sums each row of a matrix through a TAD pack. */
#include <shapecache.h>
#include <stdio.h>

int main(void) {
  const float matrix[2][3] = {{1, 2, 3}, {4, 5, 6}};
  const int64_t extents[] = {2, 3};
  const int64_t dims[] = {-1};
  const shapecache_options options = {.size = sizeof options, .name = "c-worker"};
  int64_t words[SHAPECACHE_MAX_WORDS];
  size_t length;
  shapecache_client* client = NULL;
  shapecache_tad* rows = NULL;
  shapecache_error error;

  if (shapecache_build_dense(SHAPECACHE_FLOAT32, extents, 2, 'c', words, &length, &error) ||
      shapecache_connect(&options, &client, &error) ||
      shapecache_get_or_create_tad(client, words, length, dims, 1, false, &rows, &error)) {
    fprintf(stderr, "%s\n", error.message);
    shapecache_disconnect(client);
    return 1;
  }

  const int64_t* row = shapecache_shape_words(shapecache_tad_shape(rows)); /* 1, extent, stride */
  for (size_t i = 0; i < shapecache_tad_count(rows); ++i) {
    const float* start = (const float*)matrix + shapecache_tad_offsets(rows)[i];
    float sum = 0;
    for (int64_t j = 0; j < row[1]; ++j) sum += start[j * row[2]];
    printf("row %zu: %g\n", i, sum);
  }

  shapecache_tad_release(rows);
  shapecache_disconnect(client);
  return 0;
}
