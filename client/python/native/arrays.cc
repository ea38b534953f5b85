#include "client/python/native/arrays.h"

#include <algorithm>
#include <array>
#include <cstdint>
#include <string>

#include "client/python/native/arguments.h"
#include "client/python/native/dtypes.h"

namespace shapecache::python {
namespace {

constexpr int kDlMajor = 1;

// The names of attributes, and the functions of _tensors.py.
struct Constants {
  PyObject* array_struct = Checked(PyUnicode_InternFromString("__array_struct__"));
  PyObject* dlpack = Checked(PyUnicode_InternFromString("__dlpack__"));
  PyObject* dtype = Checked(PyUnicode_InternFromString("dtype"));
  PyObject* itemsize = Checked(PyUnicode_InternFromString("itemsize"));
  PyObject* shape = Checked(PyUnicode_InternFromString("shape"));
  PyObject* stride = Checked(PyUnicode_InternFromString("stride"));
  PyObject* strides = Checked(PyUnicode_InternFromString("strides"));
  PyObject* torch_function = Checked(PyUnicode_InternFromString("__torch_function__"));
  PyObject* describe_torch = Import("shapecache._tensors", "describe_torch").release();
  PyObject* export_dlpack = Import("shapecache._tensors", "export_dlpack").release();
};
const Constants* constants = nullptr;

// From the attributes: the buffer protocol would rewrite the strides of unit axes.
Shape ShapeOfNumPy(PyObject* array, std::optional<Order> order) {
  const auto attribute = [&](PyObject* name) { return Own(PyObject_GetAttr(array, name)); };
  const DType dtype = DTypeOf(attribute(constants->dtype).get());
  IntList extents(attribute(constants->shape).get(), "shape");
  IntList strides(attribute(constants->strides).get(), "strides");
  const int64_t item_size = PyLong_AsLongLong(attribute(constants->itemsize).get());
  if (PyErr_Occurred() != nullptr) throw PythonError();
  const bool empty = std::ranges::count(extents.values(), 0) > 0;
  for (size_t axis = 0; axis < std::min(extents.values().size(), strides.values().size()); ++axis) {
    int64_t& stride = strides.values()[axis];
    if (item_size > 0 && stride % item_size == 0) {
      stride /= item_size;
    } else if (empty || extents.values()[axis] == 1) {
      stride = 0;  // No element uses it.
    } else {
      throw Error(ErrorCode::kInvalidArgument, "the array's stride of " + std::to_string(stride) +
                                                   " bytes is not a multiple of its item size, " +
                                                   std::to_string(item_size) + ": pass a copy");
    }
  }
  return Shape::Strided(dtype, extents.values(), strides.values(), order);
}

Shape ShapeOfTorch(PyObject* tensor, std::optional<Order> order) {
  const Owned parts = Own(PyObject_CallOneArg(constants->describe_torch, tensor));
  IntList extents(PyTuple_GET_ITEM(parts.get(), 0), "shape");
  const DType dtype = DTypeOf(PyTuple_GET_ITEM(parts.get(), 1));
  IntList strides(PyTuple_GET_ITEM(parts.get(), 2), "strides");
  return Shape::Strided(dtype, extents.values(), strides.values(), order);
}

// The part of DLPack's ABI that describes a shape: DLTensor, with which an unversioned capsule
// starts, and DLManagedTensorVersioned of major version 1.
struct DlTensor {
  void* data;
  std::array<int32_t, 2> device;
  int32_t rank;
  uint8_t type_code;
  uint8_t bits;
  uint16_t lanes;
  const int64_t* extents;
  const int64_t* strides;  // In elements. Null means dense, in order 'c'.
};

struct DlVersioned {
  uint32_t major;
  uint32_t minor;
  void* manager;
  void* deleter;
  uint64_t flags;
  DlTensor tensor;
};

// As NumPy and PyTorch would name it, so that a refusal does too.
std::string TypeNameOf(const DlTensor& tensor) {
  // By DLDataTypeCode. The first six are followed by their bits.
  constexpr size_t kFirstWholeName = 6;
  constexpr std::array kNames = {"int",
                                 "uint",
                                 "float",
                                 "opaque",
                                 "bfloat",
                                 "complex",
                                 "bool",
                                 "float8_e3m4",
                                 "float8_e4m3",
                                 "float8_e4m3b11fnuz",
                                 "float8_e4m3fn",
                                 "float8_e4m3fnuz",
                                 "float8_e5m2",
                                 "float8_e5m2fnuz",
                                 "float8_e8m0fnu",
                                 "float6_e2m3fn",
                                 "float6_e3m2fn",
                                 "float4_e2m1fn"};
  const size_t code = tensor.type_code;
  std::string name = code < kNames.size() ? kNames[code] : "DLPack type " + std::to_string(code);
  if (code < kFirstWholeName || (name == "bool" && tensor.bits != 8)) {
    name += std::to_string(tensor.bits);
  }
  return tensor.lanes == 1 ? name : name + "_x" + std::to_string(tensor.lanes);
}

const DlTensor& TensorIn(PyObject* capsule) {
  if (PyCapsule_IsValid(capsule, "dltensor") != 0) {
    return *static_cast<const DlTensor*>(PyCapsule_GetPointer(capsule, "dltensor"));
  }
  if (PyCapsule_IsValid(capsule, "dltensor_versioned") == 0) {
    ThrowTypeError("__dlpack__ returned %R, which is not a DLPack capsule", capsule);
  }
  const auto* const versioned =
      static_cast<const DlVersioned*>(PyCapsule_GetPointer(capsule, "dltensor_versioned"));
  if (versioned->major != kDlMajor) {
    throw Error(ErrorCode::kIncompatible, "the tensor has DLPack version " +
                                              std::to_string(versioned->major) + ", not " +
                                              std::to_string(kDlMajor));
  }
  return versioned->tensor;
}

// The capsule is not marked as consumed, so its own destructor frees the export.
Shape ShapeOfDlPack(PyObject* array, std::optional<Order> order) {
  const Owned capsule = Own(PyObject_CallOneArg(constants->export_dlpack, array));
  const DlTensor& tensor = TensorIn(capsule.get());
  const DType dtype = ParseDType(TypeNameOf(tensor));
  const std::span extents(tensor.extents, tensor.rank);
  if (tensor.strides != nullptr) {
    return Shape::Strided(dtype, extents, std::span(tensor.strides, tensor.rank), order);
  }
  return Shape::Dense(dtype, extents).WithOrder(order.value_or(Order::kC));
}

}  // namespace

void InitArrays() { constants = new Constants; }

Shape ShapeOfArray(PyObject* array, std::optional<Order> order) {
  // Asking the class does not run a getter. A `strides` attribute alone would not say in what unit.
  auto* const type = reinterpret_cast<PyObject*>(Py_TYPE(array));
  if (PyObject_HasAttr(type, constants->array_struct) != 0) return ShapeOfNumPy(array, order);
  if (PyObject_HasAttr(type, constants->torch_function) != 0 &&
      PyObject_HasAttr(type, constants->stride) != 0) {
    return ShapeOfTorch(array, order);
  }
  if (PyObject_HasAttr(array, constants->dlpack) != 0) return ShapeOfDlPack(array, order);
  ThrowTypeError("a %s is not a Shape, a ShapeRef, an array or a tensor: extents need a dtype",
                 Py_TYPE(array)->tp_name);
}

}  // namespace shapecache::python
