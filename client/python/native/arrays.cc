#include "client/python/native/arrays.h"

#include <array>
#include <cstdint>
#include <string>

#include "client/python/native/arguments.h"
#include "client/python/native/dtypes.h"

namespace shapecache::python {
namespace {

constexpr int kDlMajor = 1;

// The names of attributes, and the arguments of __dlpack__.
struct Constants {
  PyObject* array_struct = Checked(PyUnicode_InternFromString("__array_struct__"));
  PyObject* dlpack = Checked(PyUnicode_InternFromString("__dlpack__"));
  PyObject* dtype = Checked(PyUnicode_InternFromString("dtype"));
  PyObject* itemsize = Checked(PyUnicode_InternFromString("itemsize"));
  PyObject* shape = Checked(PyUnicode_InternFromString("shape"));
  PyObject* strides = Checked(PyUnicode_InternFromString("strides"));
  PyObject* dlpack_keywords = Checked(Py_BuildValue("(s)", "max_version"));
  PyObject* dlpack_version = Checked(Py_BuildValue("(ii)", kDlMajor, 0));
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
  for (int64_t& stride : strides.values()) {
    if (item_size <= 0 || stride % item_size != 0) {
      throw Error(ErrorCode::kInvalidArgument, "the array's stride of " + std::to_string(stride) +
                                                   " bytes is not a multiple of its item size, " +
                                                   std::to_string(item_size) + ": pass a copy");
    }
    stride /= item_size;
  }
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

DType DTypeOfTensor(const DlTensor& tensor) {
  struct Row {
    uint8_t type_code;
    uint8_t bits;
    DType dtype;
  };
  constexpr std::array<Row, 13> kRows = {{
      {0, 8, DType::kInt8},
      {0, 16, DType::kInt16},
      {0, 32, DType::kInt32},
      {0, 64, DType::kInt64},
      {1, 8, DType::kUint8},
      {1, 16, DType::kUint16},
      {1, 32, DType::kUint32},
      {1, 64, DType::kUint64},
      {2, 16, DType::kFloat16},
      {2, 32, DType::kFloat32},
      {2, 64, DType::kFloat64},
      {4, 16, DType::kBfloat16},
      {6, 8, DType::kBool},
  }};
  for (const Row& row : kRows) {
    if (row.type_code == tensor.type_code && row.bits == tensor.bits && tensor.lanes == 1) {
      return row.dtype;
    }
  }
  throw Error(ErrorCode::kInvalidArgument, "libnd4j has no dtype for DLPack's type code " +
                                               std::to_string(tensor.type_code) + " with " +
                                               std::to_string(tensor.lanes) + " x " +
                                               std::to_string(tensor.bits) + " bits");
}

// Asks for a versioned capsule, the only kind that can describe a read-only tensor. An older
// producer does not know the keyword.
Owned ExportCapsule(PyObject* array) {
  const std::array args = {array, constants->dlpack_version};
  Owned capsule(
      PyObject_VectorcallMethod(constants->dlpack, args.data(), 1, constants->dlpack_keywords));
  if (capsule) return capsule;
  if (PyErr_ExceptionMatches(PyExc_TypeError) == 0) throw PythonError();
  PyErr_Clear();
  return Own(PyObject_CallMethodNoArgs(array, constants->dlpack));
}

const DlTensor& TensorIn(PyObject* capsule) {
  if (PyCapsule_IsValid(capsule, "dltensor") != 0) {
    return *static_cast<const DlTensor*>(PyCapsule_GetPointer(capsule, "dltensor"));
  }
  const auto* const versioned =
      static_cast<const DlVersioned*>(Checked(PyCapsule_GetPointer(capsule, "dltensor_versioned")));
  if (versioned->major != kDlMajor) {
    throw Error(ErrorCode::kIncompatible, "the tensor has DLPack version " +
                                              std::to_string(versioned->major) + ", not " +
                                              std::to_string(kDlMajor));
  }
  return versioned->tensor;
}

// The capsule is not marked as consumed, so its own destructor frees the export.
Shape ShapeOfDlPack(PyObject* array, std::optional<Order> order) {
  const Owned capsule = ExportCapsule(array);
  const DlTensor& tensor = TensorIn(capsule.get());
  const DType dtype = DTypeOfTensor(tensor);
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
  if (PyObject_HasAttr(reinterpret_cast<PyObject*>(Py_TYPE(array)), constants->array_struct) != 0) {
    return ShapeOfNumPy(array, order);
  }
  if (PyObject_HasAttr(array, constants->dlpack) != 0) return ShapeOfDlPack(array, order);
  ThrowTypeError("a %s is not a ShapeRef, a NumPy array or a DLPack tensor: extents need a dtype",
                 Py_TYPE(array)->tp_name);
}

}  // namespace shapecache::python
