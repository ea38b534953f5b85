/* A softmax along each axis of a permuted, sliced and reversed array. The kernel knows nothing of
 * the layout but what the library tells it, and the result is checked against plain indexing. */
#include <math.h>
#include <shapecache.h>
#include <stdio.h>
#include <stdlib.h>

typedef struct {
  int64_t words[SHAPECACHE_MAX_WORDS];
  size_t length;
} Shape;

static shapecache_error error;

static void Check(shapecache_code code) {
  if (code == SHAPECACHE_OK) return;
  fprintf(stderr, "%s\n", error.message);
  abort();
}

static shapecache_description RowOf(const shapecache_tad* rows) {
  const shapecache_shape* row = shapecache_tad_shape(rows);
  shapecache_description description = {.size = sizeof description};
  Check(shapecache_describe(shapecache_shape_words(row), shapecache_shape_word_count(row),
                            &description, &error));
  return description;
}

/* `in` and `out` point at element [0, 0, ...] of two arrays with the same extents. */
static void Softmax(const shapecache_client* client, const double* in, const Shape* in_shape,
                    double* out, const Shape* out_shape, int64_t axis) {
  const shapecache_tad_request requests[] = {
      {in_shape->words, in_shape->length, &axis, 1, false},
      {out_shape->words, out_shape->length, &axis, 1, false}};
  shapecache_tad* rows[2];
  Check(shapecache_get_or_create_tad_batch(client, requests, 2, rows, &error));
  const int64_t length = RowOf(rows[0]).length;
  const int64_t in_step = RowOf(rows[0]).strides[0];
  const int64_t out_step = RowOf(rows[1]).strides[0];
  for (size_t row = 0; row < shapecache_tad_count(rows[0]); ++row) {
    const double* x = in + shapecache_tad_offsets(rows[0])[row];
    double* y = out + shapecache_tad_offsets(rows[1])[row];
    double largest = -INFINITY;
    double sum = 0;
    for (int64_t i = 0; i < length; ++i) largest = fmax(largest, x[i * in_step]);
    for (int64_t i = 0; i < length; ++i) sum += y[i * out_step] = exp(x[i * in_step] - largest);
    for (int64_t i = 0; i < length; ++i) y[i * out_step] /= sum;
  }
  shapecache_tad_release(rows[0]);
  shapecache_tad_release(rows[1]);
}

static const int64_t kViewExtents[] = {2, 4, 3};

/* The view's element, by plain indexing of the [4, 3, 5] array. */
static double Element(const double* data, const int64_t* index) {
  return data[index[1] * 15 + (2 - index[2]) * 5 + 1 + 2 * index[0]];
}

static double DirectSoftmax(const double* data, int64_t position, int64_t axis) {
  int64_t index[] = {position / 12, position / 3 % 4, position % 3};
  const double own = exp(Element(data, index));
  double sum = 0;
  for (index[axis] = 0; index[axis] < kViewExtents[axis]; ++index[axis]) {
    sum += exp(Element(data, index));
  }
  return own / sum;
}

int main(void) {
  const int64_t extents[] = {4, 3, 5};
  const int64_t axes[] = {2, 0, 1};
  double data[60];
  double result[24] = {0};
  Shape view;
  Shape dense;
  int64_t slice_offset;
  int64_t reverse_offset;
  shapecache_client* client;
  for (int i = 0; i < 60; ++i) data[i] = sin(i);

  /* In NumPy: array.transpose(2, 0, 1)[1::2, :, ::-1] */
  Check(shapecache_build_dense(SHAPECACHE_FLOAT64, extents, 3, 'c', view.words, &view.length,
                               &error));
  Check(shapecache_permute(view.words, &view.length, axes, 3, &error));
  Check(shapecache_slice(view.words, &view.length, 0, 1, INT64_MAX, 2, &slice_offset, &error));
  Check(shapecache_slice(view.words, &view.length, 2, INT64_MAX, INT64_MIN, -1, &reverse_offset,
                         &error));
  dense = view;
  Check(shapecache_with_order(dense.words, &dense.length, 'c', true, &error));

  Check(shapecache_connect(NULL, &client, &error));
  for (int axis = 0; axis < 3; ++axis) {
    bool right = true;
    Softmax(client, &data[slice_offset + reverse_offset], &view, result, &dense, axis);
    for (int i = 0; i < 24; ++i) right &= fabs(result[i] - DirectSoftmax(data, i, axis)) < 1e-12;
    printf("axis %d: %s\n", axis, right ? "right" : "WRONG");
  }
  shapecache_disconnect(client);
  return 0;
}
