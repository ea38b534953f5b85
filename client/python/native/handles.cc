// The Python classes ShapeRef and TadRef, and the buffers that they give out.
#include "shapecache/handles.h"

#include <array>
#include <sstream>

#include "client/python/native/classes.h"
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
  const Owned buffer = Own(Boxed<Buffer>::New({hold, values.data(), std::ssize(values)}));
  return PyMemoryView_FromObject(buffer.get());
}

PyObject* NewTuple(std::span<const int64_t> values) {
  Owned tuple = Own(PyTuple_New(std::ssize(values)));
  for (Py_ssize_t i = 0; i < std::ssize(values); ++i) {
    PyTuple_SET_ITEM(tuple.get(), i, Checked(PyLong_FromLongLong(values[i])));
  }
  return tuple.release();
}

// A read-only attribute, from a lambda that captures nothing and takes a Handle.
template <typename Handle, typename Read>
constexpr PyGetSetDef Property(const char* name, const char* doc, Read /*read*/) {
  const getter get = [](PyObject* self, void* /*closure*/) {
    return Guard([&] { return Read()(Boxed<Handle>::Of(self)); });
  };
  return {.name = name, .get = get, .doc = doc};
}

template <typename Handle>
constexpr PyGetSetDef IdProperty() {
  return Property<Handle>("id", "32 hex digits that name the entry, the same on every host.",
                          [](const Handle& handle) { return NewText(handle.id().ToString()); });
}

template <typename Handle>
constexpr PyGetSetDef IsSharedProperty() {
  return Property<Handle>("is_shared",
                          "False for a private copy, made because the pool could not answer.",
                          [](const Handle& handle) { return PyBool_FromLong(handle.is_shared()); });
}

template <typename Handle>
PyObject* Compare(PyObject* self, PyObject* other, int operation) {
  if (!Boxed<Handle>::Is(other) || (operation != Py_EQ && operation != Py_NE)) {
    Py_RETURN_NOTIMPLEMENTED;
  }
  const bool equal = Boxed<Handle>::Of(self) == Boxed<Handle>::Of(other);
  return PyBool_FromLong(equal == (operation == Py_EQ));
}

template <typename Handle>
Py_hash_t Hash(PyObject* self) {
  return static_cast<Py_hash_t>(Boxed<Handle>::Of(self).id().low >> 1);  // Never -1, an error.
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
  std::array slots = {DocSlot(doc),
                      PyType_Slot{Py_tp_getset, properties},
                      Slot(Py_tp_dealloc, Boxed<Handle>::Dealloc),
                      Slot(Py_tp_richcompare, Compare<Handle>),
                      Slot(Py_tp_hash, Hash<Handle>),
                      Slot(Py_tp_repr, Repr<Handle>),
                      PyType_Slot{}};
  Boxed<Handle>::AddTo(module, name, slots.data());
}

constinit std::array shape_properties = {
    Property<ShapeRef>("words", "libnd4j's shapeInfo: a read-only view that keeps the entry held.",
                       [](const ShapeRef& shape) { return NewView(shape, shape.words()); }),
    Property<ShapeRef>("extents", "The length of each axis.",
                       [](const ShapeRef& shape) { return NewTuple(Shape(shape).extents()); }),
    Property<ShapeRef>("strides", "The step along each axis, in elements.",
                       [](const ShapeRef& shape) { return NewTuple(Shape(shape).strides()); }),
    Property<ShapeRef>(
        "dtype", "The element type's name, such as 'float32'.",
        [](const ShapeRef& shape) { return NewText(DTypeName(Shape(shape).dtype())); }),
    Property<ShapeRef>("order", "'c' or 'f'.",
                       [](const ShapeRef& shape) {
                         return PyUnicode_FromOrdinal(static_cast<int>(Shape(shape).order()));
                       }),
    IdProperty<ShapeRef>(),
    IsSharedProperty<ShapeRef>(),
    PyGetSetDef{}};

constinit std::array tad_properties = {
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
    IdProperty<TadRef>(),
    IsSharedProperty<TadRef>(),
    PyGetSetDef{}};

}  // namespace

void AddHandles(PyObject* module) {
  std::array buffer_slots = {Slot(Py_tp_dealloc, Boxed<Buffer>::Dealloc),
                             Slot(Py_bf_getbuffer, GetBuffer), PyType_Slot{}};
  Boxed<Buffer>::AddTo(module, "shapecache._Buffer", buffer_slots.data());
  AddHandle<ShapeRef>(module, "shapecache.ShapeRef",
                      "An interned shape. It compares and hashes by its words.",
                      shape_properties.data());
  AddHandle<TadRef>(module, "shapecache.TadRef",
                    "An interned TAD pack: the sub-tensors of one shape along some axes.",
                    tad_properties.data());
}

}  // namespace shapecache::python
