#include "client/python/native/batches.h"

#include <span>
#include <vector>

#include "client/python/native/shape_argument.h"
#include "client/python/native/waiting.h"
#include "core/shape/batch.h"

namespace shapecache::python {
namespace {

// What `read` makes of each item of an iterable.
template <typename Read>
auto ReadAll(PyObject* iterable, const Read& read) {
  const Owned items = Own(PySequence_Tuple(iterable));
  return internal::ConvertBatch(
      std::span(PySequence_Fast_ITEMS(items.get()), PyTuple_GET_SIZE(items.get())), read);
}

template <typename Handle>
PyObject* NewList(std::vector<Handle> handles) {
  Owned list = Own(PyList_New(std::ssize(handles)));
  for (Py_ssize_t i = 0; i < std::ssize(handles); ++i) {
    PyList_SET_ITEM(list.get(), i, Boxed<Handle>::New(std::move(handles[i])));
  }
  return list.release();
}

// The batch's dtype and order leave a Shape or a ShapeRef as it is.
Shape ReadShape(PyObject* item, PyObject* dtype, PyObject* order) {
  const bool is_complete = Boxed<ShapeValue>::Is(item) || Boxed<ShapeRef>::Is(item);
  return is_complete ? ValueOf({.shape = item}).shape
                     : BuildShape({.shape = item, .dtype = dtype, .order = order});
}

struct OwnedTadRequest {
  Shape shape;
  std::vector<int64_t> dims;
  bool keep_dims;
};

OwnedTadRequest ReadTadRequest(PyObject* item, PyObject* dtype, PyObject* order) {
  const Py_ssize_t size = PyTuple_Check(item) ? PyTuple_GET_SIZE(item) : 0;
  if (size != 2 && size != 3) {
    ThrowTypeError("%s", "each request must be a tuple: (shape, dims) or (shape, dims, keep_dims)");
  }
  IntList dims(PyTuple_GET_ITEM(item, 1), "dims");
  return {ReadShape(PyTuple_GET_ITEM(item, 0), dtype, order),
          {dims.values().begin(), dims.values().end()},
          size == 3 && FlagOf(PyTuple_GET_ITEM(item, 2))};
}

}  // namespace

PyObject* GetOrCreateBatch(const Client& client, Arguments call) {
  const auto given = call.Parse("O|O$O:get_or_create_batch", "shapes", "dtype", "order");
  const std::vector<Shape> shapes =
      ReadAll(given[0], [&](PyObject* item) { return ReadShape(item, given[1], given[2]); });
  const std::vector<RawWords> batch(shapes.begin(), shapes.end());
  return NewList(WithoutGil([&] { return client.GetOrCreateBatch(batch); }));
}

PyObject* GetOrCreateTadBatch(const Client& client, Arguments call) {
  const auto given = call.Parse("O|O$O:get_or_create_tad_batch", "requests", "dtype", "order");
  const std::vector<OwnedTadRequest> requests =
      ReadAll(given[0], [&](PyObject* item) { return ReadTadRequest(item, given[1], given[2]); });
  std::vector<TadRequest> batch;
  batch.reserve(requests.size());
  for (const auto& [shape, dims, keep_dims] : requests) batch.push_back({shape, dims, keep_dims});
  return NewList(WithoutGil([&] { return client.GetOrCreateTadBatch(batch); }));
}

}  // namespace shapecache::python
