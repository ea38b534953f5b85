// The Python class Shape.
#include "shapecache/shape.h"

#include <array>
#include <optional>

#include "client/python/native/arguments.h"
#include "client/python/native/classes.h"
#include "client/python/native/dtypes.h"
#include "client/python/native/layout_properties.h"
#include "client/python/native/members.h"
#include "client/python/native/results.h"
#include "client/python/native/shape_argument.h"

namespace shapecache::python {
namespace {

using Box = Boxed<ShapeValue>;

Strides StridesOf(PyObject* dense) { return FlagOf(dense) ? Strides::kDense : Strides::kKeep; }

// A slice's bound or step. Like Python's own, one that is too large stands for the largest.
std::optional<int64_t> BoundOf(PyObject* bound) {
  if (!Given(bound)) return std::nullopt;
  const Py_ssize_t value = PyNumber_AsSsize_t(bound, nullptr);
  if (value == -1 && PyErr_Occurred() != nullptr) throw PythonError();
  return value;
}

// `Derive` takes a Shape and Arguments, and returns a Shape that has kept its order.
template <typename Derive>
PyMethodDef Derivation(const char* name, const char* doc, Derive /*derive*/) {
  return Method<ShapeValue>(name, doc, [](const ShapeValue& self, Arguments call) {
    return Box::New(self.With(Derive()(self.shape, call)));
  });
}

// `Read` takes a Shape.
template <typename Read>
PyGetSetDef Query(const char* name, const char* doc, Read /*read*/) {
  return Property<ShapeValue>(name, doc, [](const ShapeValue& self) { return Read()(self.shape); });
}

PyObject* Construct(PyTypeObject* /*type*/, PyObject* args, PyObject* keywords) {
  return Guard([&] {
    const auto [extents, dtype, strides, order, words] = Arguments{args, keywords}.Parse(
        "|OOOO$O:Shape", "extents", "dtype", "strides", "order", "words");
    return Box::New(ValueOf({extents, dtype, strides, order, words}));
  });
}

PyObject* Empty(Arguments call) {
  const auto [extents, dtype, order] = call.Parse("OO|O:empty", "extents", "dtype", "order");
  return Box::New(Shape::Empty(DTypeOf(dtype), IntList(extents, "extents").values(),
                               OrderOf(order).value_or(Order::kC)));
}

PyObject* Padded(Arguments call) {
  const auto [extents, dtype, paddings, order] =
      call.Parse("OOO|O:padded", "extents", "dtype", "paddings", "order");
  const PaddedShape padded =
      Shape::Padded(DTypeOf(dtype), IntList(extents, "extents").values(),
                    IntList(paddings, "paddings").values(), OrderOf(order).value_or(Order::kC));
  return NewPadded(Box::New(padded.shape), padded.allocation_length);
}

PyObject* WithOrder(const ShapeValue& self, Arguments call) {
  const auto [order, dense] = call.Parse("O|O:with_order", "order", "dense");
  const std::optional<Order> stated = OrderOf(order);
  if (!stated) ThrowTypeError("%s", "with_order() needs 'c' or 'f'");
  return Box::New(self.shape.WithOrder(*stated, StridesOf(dense)));
}

PyObject* Slice(const ShapeValue& self, Arguments call) {
  const auto [axis, start, stop, step] = call.Parse("O|OOO:slice", "axis", "start", "stop", "step");
  const Sliced sliced = self.shape.Slice(Int64Of(axis, "axis"), BoundOf(start), BoundOf(stop),
                                         BoundOf(step).value_or(1));
  return NewSliced(Box::New(self.With(sliced.shape)), sliced.offset);
}

PyObject* Reshape(const ShapeValue& self, Arguments call) {
  const auto [extents, order] = call.Parse("O|O:reshape", "extents", "order");
  const Reshaped reshaped = self.Reshape(IntList(extents, "extents").values(), OrderOf(order));
  return NewReshaped(Box::New(reshaped.shape), reshaped.needs_copy);
}

PyObject* NewWords(const Shape& shape) {
  const auto* const data = reinterpret_cast<const char*>(shape.words().data());
  const Owned bytes =
      Own(PyBytes_FromStringAndSize(data, static_cast<Py_ssize_t>(shape.words().size_bytes())));
  return PyObject_CallMethod(Own(PyMemoryView_FromObject(bytes.get())).get(), "cast", "s", "q");
}

// Users may keep pickles, so the name and the arguments of _unpickle_shape never change.
PyObject* Reduce(const ShapeValue& self) {
  return Py_BuildValue("N(NN)", Import("shapecache._native", "_unpickle_shape").release(),
                       NewTuple(self.shape.words()), PyBool_FromLong(self.order_is_inferred));
}

PyObject* Unpickle(Arguments call) {
  const auto [words, inferred] = call.Parse("OO", "words", "order_is_inferred");
  return Box::New(ValueOf({.words = words}).shape, FlagOf(inferred));
}

// Equal values must give equal answers, or a cache of those would be wrong.
bool Equal(const ShapeValue& a, const ShapeValue& b) {
  return a.shape == b.shape && a.reshape_order() == b.reshape_order();
}

Py_hash_t Hash(PyObject* self) { return HashOf(Box::Of(self).shape.id()); }

PyObject* Str(PyObject* self) {
  return Guard([&] { return NewText(Box::Of(self).shape.ToString()); });
}

PyObject* Repr(PyObject* self) {
  const bool differs = Box::Of(self).reshape_order() != Box::Of(self).shape.order();
  return PyUnicode_FromFormat("<shapecache.Shape %S%s>", self, differs ? " (reshapes in c)" : "");
}

std::array methods = {
    Function(
        "empty",
        "empty(extents, dtype, order=None)\n--\n\nA shape that is empty whatever its extents are.",
        [](Arguments call) { return Empty(call); }, METH_STATIC),
    Function(
        "padded",
        "padded(extents, dtype, paddings, order=None)\n--\n\n"
        "A shape that lies in a dense array of extent + padding per axis, and that array's length.",
        [](Arguments call) { return Padded(call); }, METH_STATIC),
    Derivation("with_dtype",
               "with_dtype($self, /, dtype, dense=False)\n--\n\n"
               "Keeps the flags and, unless `dense` is set, the strides.",
               [](const Shape& shape, Arguments call) {
                 const auto [dtype, dense] = call.Parse("O|O:with_dtype", "dtype", "dense");
                 return shape.WithDType(DTypeOf(dtype), StridesOf(dense));
               }),
    Method<ShapeValue>(
        "with_order",
        "with_order($self, /, order, dense=False)\n--\n\n"
        "Keeps the flags and, unless `dense` is set, the strides.",
        [](const ShapeValue& self, Arguments call) { return WithOrder(self, call); }),
    Derivation("with_flags", "with_flags($self, /, bits)\n--\n\nSets Flags, and clears none.",
               [](const Shape& shape, Arguments call) {
                 return shape.WithFlags(Int64Of(call.Parse("O:with_flags", "bits")[0], "bits"));
               }),
    Derivation("without_flags",
               "without_flags($self, /, bits=-1)\n--\n\nClears Flags, by default all. EMPTY stays.",
               [](const Shape& shape, Arguments call) {
                 const auto [bits] = call.Parse("|O:without_flags", "bits");
                 return Given(bits) ? shape.WithoutFlags(Int64Of(bits, "bits"))
                                    : shape.WithoutFlags();
               }),
    Derivation(
        "sub_array",
        "sub_array($self, /, axes)\n--\n\nThe listed axes in the listed order, with their strides.",
        [](const Shape& shape, Arguments call) {
          return shape.SubArray(IntList(call.Parse("O:sub_array", "axes")[0], "axes").values());
        }),
    Method<ShapeValue>(
        "canonical",
        "canonical($self, /)\n--\n\nThe words that a builder would give for this shape.",
        [](const ShapeValue& self) { return Box::New(self.With(self.shape.Canonical())); }),
    Derivation("permute",
               "permute($self, /, axes)\n--\n\nAs numpy.transpose. List every axis once.",
               [](const Shape& shape, Arguments call) {
                 return shape.Permute(IntList(call.Parse("O:permute", "axes")[0], "axes").values());
               }),
    Method<ShapeValue>(
        "slice",
        "slice($self, /, axis, start=None, stop=None, step=None)\n--\n\n"
        "start:stop:step along one axis. Returns the shape, and its first element's offset.",
        [](const ShapeValue& self, Arguments call) { return Slice(self, call); }),
    Derivation("broadcast_to", "broadcast_to($self, /, extents)\n--\n\nAs numpy.broadcast_to.",
               [](const Shape& shape, Arguments call) {
                 const auto [extents] = call.Parse("O:broadcast_to", "extents");
                 return shape.BroadcastTo(IntList(extents, "extents").values());
               }),
    Derivation("squeeze", "squeeze($self, /, axes=None)\n--\n\nAs numpy.squeeze.",
               [](const Shape& shape, Arguments call) {
                 const auto [axes] = call.Parse("|O:squeeze", "axes");
                 return Given(axes) ? shape.Squeeze(IntList(axes, "axes").values())
                                    : shape.Squeeze();
               }),
    Derivation("expand_dims", "expand_dims($self, /, axes)\n--\n\nAs numpy.expand_dims.",
               [](const Shape& shape, Arguments call) {
                 const auto [axes] = call.Parse("O:expand_dims", "axes");
                 return shape.ExpandDims(IntList(axes, "axes").values());
               }),
    Derivation("broadcast_with",
               "broadcast_with($self, /, other)\n--\n\n"
               "The dense shape of an element-wise operation on this shape and another, which may\n"
               "also be an array, or extents.",
               [](const Shape& shape, Arguments call) {
                 const auto [other] = call.Parse("O:broadcast_with", "other");
                 return shape.BroadcastWith(
                     IsExtents(other)
                         ? Shape::Dense(shape.dtype(), IntList(other, "other").values())
                         : ValueOf({.shape = other}).shape);
               }),
    Derivation("reduced",
               "reduced($self, /, dims=(), keep_dims=False)\n--\n\n"
               "The dense shape of a reduction. As for a TAD pack, no `dims` means all axes.",
               [](const Shape& shape, Arguments call) {
                 const auto [dims, keep_dims] = call.Parse("|OO:reduced", "dims", "keep_dims");
                 return Given(dims)
                            ? shape.Reduced(IntList(dims, "dims").values(), FlagOf(keep_dims))
                            : shape.Reduced({}, FlagOf(keep_dims));
               }),
    Method<ShapeValue>(
        "reshape",
        "reshape($self, /, extents, order=None)\n--\n\n"
        "New extents, of which one may be -1. Returns the shape, and whether the data must\n"
        "be copied. The order defaults to the one that this shape was given, also in words or\n"
        "by a handle. For a shape of an array, or of strides with no order, it is 'c'.",
        [](const ShapeValue& self, Arguments call) { return Reshape(self, call); }),
    Method<ShapeValue>("offset_of",
                       "offset_of($self, /, index)\n--\n\n"
                       "Where an element is, in elements from the one at [0, 0, ...].",
                       [](const ShapeValue& self, Arguments call) {
                         IntList index(call.Parse("O:offset_of", "index")[0], "index");
                         return PyLong_FromLongLong(self.shape.OffsetOf(index.values()));
                       }),
    Method<ShapeValue>("__reduce__", nullptr, [](const ShapeValue& self) { return Reduce(self); }),
    PyMethodDef{}};

const Shape& ShapeOf(const ShapeValue& value) { return value.shape; }

std::array queries = WithLayoutProperties<ShapeValue, ShapeOf>(
    Query("words", "libnd4j's shapeInfo, as a read-only view.",
          [](const Shape& shape) { return NewWords(shape); }),
    Query("rank", "The number of axes.",
          [](const Shape& shape) { return PyLong_FromLong(shape.rank()); }),
    Query("extras", "The dtype's bits and the Flags.",
          [](const Shape& shape) { return PyLong_FromLongLong(shape.extras()); }),
    Query("ews", "The element-wise stride, as the words state it.",
          [](const Shape& shape) { return PyLong_FromLongLong(shape.ews()); }),
    Query("length", "The number of elements: 0 if empty, 1 for a scalar.",
          [](const Shape& shape) { return PyLong_FromLongLong(shape.length()); }),
    Query("allocation_length", "The elements from the lowest offset to the highest: 0 if empty.",
          [](const Shape& shape) { return PyLong_FromLongLong(shape.allocation_length()); }),
    Query("is_empty", "Whether it has Flags.EMPTY or an extent of 0.",
          [](const Shape& shape) { return PyBool_FromLong(shape.is_empty()); }),
    Query("is_contiguous", "Whether it has no gaps in its order.",
          [](const Shape& shape) { return PyBool_FromLong(shape.is_contiguous()); }),
    Query("id", "32 hex digits that name the shape, the same on every host.",
          [](const Shape& shape) { return NewText(shape.id().ToString()); }));

std::array functions = {
    Function("check_layout",
             "check_layout(words)\n--\n\n"
             "libnd4j's layout check, for any words: 0, or the sum of 1 if a stride is too short,\n"
             "2 if the ews is wrong, and 4 if the rank is.",
             [](Arguments call) {
               IntList words(call.Parse("O:check_layout", "words")[0], "words");
               return PyLong_FromLong(CheckLayout(RawWords(words.values())));
             }),
    Function("_unpickle_shape", nullptr, [](Arguments call) { return Unpickle(call); }),
    PyMethodDef{}};

}  // namespace

void AddShape(PyObject* module) {
  Box::AddTo(
      module, "shapecache.Shape",
      {DocSlot("Shape(extents=None, dtype=None, strides=None, order=None, *, words=None)\n--\n\n"
               "An immutable shape, which needs no client. It is hashable and picklable.\n"
               "In place of extents and a dtype, it takes an array, a tensor or a ShapeRef."),
       Slot(Py_tp_new, Construct), PyType_Slot{Py_tp_methods, methods.data()},
       PyType_Slot{Py_tp_getset, queries.data()},
       Slot(Py_tp_richcompare, Compare<ShapeValue, Equal>), Slot(Py_tp_hash, Hash),
       Slot(Py_tp_str, Str), Slot(Py_tp_repr, Repr)});
  if (PyModule_AddFunctions(module, functions.data()) < 0) throw PythonError();
}

}  // namespace shapecache::python
