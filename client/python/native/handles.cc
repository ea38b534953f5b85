// The Python classes ShapeRef and TadRef, and the buffers that they give out.
#include "shapecache/handles.h"

#include <array>
#include <sstream>

#include "client/python/native/classes.h"
#include "client/python/native/layout_properties.h"
#include "client/python/native/members.h"
#include "client/python/native/results.h"
#include "client/python/native/shape_value.h"
#include "shapecache/shape.h"

namespace shapecache::python {
namespace {

// What a memoryview of words or offsets refers to. It keeps their entry held.
struct Buffer {
  ShapeRef hold;
  const int64_t* data;
  Py_ssize_t length;
};

int GetBuffer(PyObject* self, Py_buffer* view, int flags) {
  Buffer& buffer = Boxed<Buffer>::Of(self);
  if (PyBuffer_FillInfo(view, self, const_cast<int64_t*>(buffer.data),
                        buffer.length * Py_ssize_t{sizeof(int64_t)}, /*readonly=*/1, flags) < 0) {
    return -1;
  }
  // That described bytes. Its `strides`, if any, point at `itemsize`.
  view->itemsize = sizeof(int64_t);
  if (view->format != nullptr) view->format = const_cast<char*>("q");
  if (view->shape != nullptr) view->shape = &buffer.length;
  return 0;
}

PyObject* NewView(const ShapeRef& hold, std::span<const int64_t> values) {
  const Owned buffer = Own(Boxed<Buffer>::New(hold, values.data(), std::ssize(values)));
  return PyMemoryView_FromObject(buffer.get());
}

PyObject* NewAddress(std::span<const int64_t> values) {
  return PyLong_FromVoidPtr(const_cast<int64_t*>(values.data()));
}

// A handle is pickled as its key.
PyObject* Reduce(const ShapeRef& shape) {
  return Py_BuildValue("N(N)", Import("shapecache._clients", "unpickle_shape").release(),
                       NewTuple(shape.words()));
}

PyObject* Reduce(const TadRef& pack) {
  return Py_BuildValue("N(NNN)", Import("shapecache._clients", "unpickle_tad").release(),
                       NewTuple(pack.input_words()), NewTuple(pack.dims()),
                       PyBool_FromLong(pack.keep_dims()));
}

template <typename Handle>
std::array methods = {
    Method<Handle>("__reduce__", nullptr, [](const Handle& handle) { return Reduce(handle); }),
    PyMethodDef{"__copy__", ReturnSelf, METH_NOARGS},
    PyMethodDef{"__deepcopy__", ReturnSelf, METH_O}, PyMethodDef{}};

template <typename Handle>
PyGetSetDef IdProperty() {
  return Property<Handle>("id", "32 hex digits that name the entry, the same on every host.",
                          [](const Handle& handle) { return NewText(handle.id().ToString()); });
}

template <typename Handle>
PyGetSetDef IsSharedProperty() {
  return Property<Handle>("is_shared",
                          "False for a private copy, made because the pool could not answer.",
                          [](const Handle& handle) { return PyBool_FromLong(handle.is_shared()); });
}

template <typename Handle>
bool Equal(const Handle& a, const Handle& b) {
  return a == b;
}

template <typename Handle>
Py_hash_t Hash(PyObject* self) {
  return HashOf(Boxed<Handle>::Of(self).id());
}

template <typename Handle>
PyObject* Repr(PyObject* self) {
  return Guard([&] {
    std::ostringstream text;
    text << '<' << Py_TYPE(self)->tp_name << ' ' << Boxed<Handle>::Of(self) << '>';
    return NewText(text.view());
  });
}

template <typename Handle>
void AddHandle(PyObject* module, const char* name, const char* doc, PyGetSetDef* properties) {
  Boxed<Handle>::AddTo(module, name,
                       {DocSlot(doc), PyType_Slot{Py_tp_getset, properties},
                        PyType_Slot{Py_tp_methods, methods<Handle>.data()},
                        Slot(Py_tp_richcompare, Compare<Handle, Equal<Handle>>),
                        Slot(Py_tp_hash, Hash<Handle>), Slot(Py_tp_repr, Repr<Handle>)});
}

Shape ShapeOf(const ShapeRef& handle) { return Shape(handle); }

std::array shape_properties = WithLayoutProperties<ShapeRef, ShapeOf>(
    Property<ShapeRef>("words", "libnd4j's shapeInfo: a read-only view that keeps the entry held.",
                       [](const ShapeRef& shape) { return NewView(shape, shape.words()); }),
    Property<ShapeRef>("address",
                       "Where the words are, for native code to read while this handle lives.",
                       [](const ShapeRef& shape) { return NewAddress(shape.words()); }),
    IdProperty<ShapeRef>(), IsSharedProperty<ShapeRef>());

std::array tad_properties = {
    Property<TadRef>("shape", "The shape of each sub-tensor. It keeps the whole pack held.",
                     [](const TadRef& pack) { return Boxed<ShapeRef>::New(pack.shape()); }),
    Property<TadRef>(
        "offsets",
        "Where each sub-tensor starts, in elements: a read-only view that keeps the pack held.",
        [](const TadRef& pack) { return NewView(pack.shape(), pack.offsets()); }),
    Property<TadRef>("count", "The number of sub-tensors.",
                     [](const TadRef& pack) { return PyLong_FromLongLong(pack.count()); }),
    Property<TadRef>("dims", "The axes inside a sub-tensor: non-negative, ascending and distinct.",
                     [](const TadRef& pack) { return NewTuple(pack.dims()); }),
    Property<TadRef>("keep_dims", "Whether the other axes stay in `shape`, with extent 1.",
                     [](const TadRef& pack) { return PyBool_FromLong(pack.keep_dims()); }),
    Property<TadRef>("input", "The Shape that was split.",
                     [](const TadRef& pack) {
                       return Boxed<ShapeValue>::New(Shape(RawWords(pack.input_words())));
                     }),
    Property<TadRef>(
        "outer_extents",
        "With outer_strides, the table in closed form. Write i in the mixed radix of these\n"
        "extents, last digit fastest: offset i is the sum of each digit times its stride.",
        [](const TadRef& pack) { return NewTuple(pack.outer_extents()); }),
    Property<TadRef>("outer_strides", "One for each of outer_extents.",
                     [](const TadRef& pack) { return NewTuple(pack.outer_strides()); }),
    Property<TadRef>("address",
                     "Where the offsets are, for native code to read while this handle lives.",
                     [](const TadRef& pack) { return NewAddress(pack.offsets()); }),
    IdProperty<TadRef>(),
    IsSharedProperty<TadRef>(),
    PyGetSetDef{}};

}  // namespace

void AddHandles(PyObject* module) {
  Boxed<Buffer>::AddTo(module, "shapecache._Buffer", {Slot(Py_bf_getbuffer, GetBuffer)});
  AddHandle<ShapeRef>(module, "shapecache.ShapeRef",
                      "An interned shape. It compares and hashes by its words.",
                      shape_properties.data());
  AddHandle<TadRef>(module, "shapecache.TadRef",
                    "An interned TAD pack: the sub-tensors of one shape along some axes.",
                    tad_properties.data());
}

}  // namespace shapecache::python
