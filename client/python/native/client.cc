// The Python class Client. A hit keeps the GIL, since handing it over costs more than the hit.
// Whatever may wait for the daemon releases it.
#include "shapecache/client.h"

#include <array>
#include <chrono>
#include <string>

#include "client/python/native/arguments.h"
#include "client/python/native/classes.h"
#include "client/python/native/shape_argument.h"
#include "client/python/native/stats.h"
#include "client/python/native/waiting.h"

namespace shapecache::python {
namespace {

constexpr std::chrono::duration<double> kMaxDeadline = std::chrono::hours(24);

struct Signatures {
  Signature<5> get_or_create{"get_or_create", 4, {"shape", "dtype", "strides", "order", "words"}};
  Signature<7> get_or_create_tad{
      "get_or_create_tad", 3, {"shape", "dims", "keep_dims", "dtype", "strides", "order", "words"}};
  Signature<7> exists{
      "exists", 4, {"shape", "dtype", "strides", "order", "words", "dims", "keep_dims"}};
  Signature<3> reshape{"reshape", 3, {"shape", "extents", "order"}};
};

// AddClient sets these.
const Signatures* signatures = nullptr;
PyTypeObject* reshaped_type = nullptr;

PyObject* InternShape(const Client& client, RawWords words) {
  ShapeRef shape = client.TryGet(words);
  if (!shape) shape = WithoutGil([&] { return client.GetOrCreate(words); });
  return Boxed<ShapeRef>::New(std::move(shape));
}

PyObject* InternTad(const Client& client, RawWords words, Int64s dims, bool keep_dims) {
  TadRef pack = client.TryGetTad(words, dims, keep_dims);
  if (!pack) pack = WithoutGil([&] { return client.GetOrCreateTad(words, dims, keep_dims); });
  return Boxed<TadRef>::New(std::move(pack));
}

PyObject* GetOrCreate(const Client& client, const Call& call) {
  const auto [shape, dtype, strides, order, words] = signatures->get_or_create.Bind(call);
  return WithWords({shape, dtype, strides, order, words},
                   [&](RawWords key) { return InternShape(client, key); });
}

PyObject* GetOrCreateTad(const Client& client, const Call& call) {
  const auto [shape, dims, keep_dims, dtype, strides, order, words] =
      signatures->get_or_create_tad.Bind(call);
  IntList axes = dims == nullptr ? IntList(-1) : IntList(dims, "dims");
  const bool keep = FlagOf(keep_dims);
  return WithWords({shape, dtype, strides, order, words},
                   [&](RawWords key) { return InternTad(client, key, axes.values(), keep); });
}

PyObject* Exists(const Client& client, const Call& call) {
  const auto [shape, dtype, strides, order, words, dims, keep_dims] = signatures->exists.Bind(call);
  std::optional<IntList> axes;
  if (Given(dims)) axes.emplace(dims, "dims");
  const bool keep = FlagOf(keep_dims);
  if (keep && !axes) ThrowTypeError("%s", "keep_dims needs dims");
  return WithWords({shape, dtype, strides, order, words}, [&](RawWords key) {
    return PyBool_FromLong(WithoutGil(
        [&] { return axes ? client.Exists(key, axes->values(), keep) : client.Exists(key); }));
  });
}

PyObject* Reshape(const Client& client, const Call& call) {
  const auto [shape, extents, order] = signatures->reshape.Bind(call);
  if (!Given(shape) || !Given(extents)) ThrowTypeError("%s", "reshape() needs a shape and extents");
  IntList new_extents(extents, "extents");
  const std::optional<Order> new_order = OrderOf(order);
  return WithWords({.shape = shape}, [&](RawWords key) {
    const Reshaped reshaped = Shape(key).Reshape(new_extents.values(), new_order);
    Owned interned = Own(InternShape(client, reshaped.shape));
    PyObject* const result = Checked(PyStructSequence_New(reshaped_type));
    PyStructSequence_SetItem(result, 0, interned.release());
    PyStructSequence_SetItem(result, 1, PyBool_FromLong(reshaped.needs_copy));
    return result;
  });
}

PyObject* GetStats(PyObject* self, PyObject* /*no_arguments*/) {
  const Client& client = Boxed<Client>::Of(self);
  return Guard([&] { return DictOf(WithoutGil([&] { return client.Stats(); })).release(); });
}

PyObject* GetLocalStats(PyObject* self, PyObject* /*no_arguments*/) {
  const Client& client = Boxed<Client>::Of(self);
  return Guard([&] { return DictOf(WithoutGil([&] { return client.LocalStats(); })).release(); });
}

std::string PathOf(PyObject* path) {
  PyObject* converted = nullptr;
  if (PyUnicode_FSConverter(path, &converted) == 0) throw PythonError();
  const Owned bytes(converted);
  return PyBytes_AS_STRING(bytes.get());
}

std::chrono::milliseconds DeadlineOf(double seconds) {
  const std::chrono::duration<double> deadline(seconds);
  if (seconds > 0 && deadline <= kMaxDeadline) {
    return std::chrono::ceil<std::chrono::milliseconds>(deadline);
  }
  throw Error(ErrorCode::kInvalidArgument,
              "deadline is " + std::to_string(seconds) + " seconds: use more than 0, up to a day");
}

PyObject* Connect(PyObject* /*module*/, PyObject* args, PyObject* keywords) {
  std::array<const char*, 6> names = {"runtime_dir", "strict",       "name",
                                      "deadline",    "async_misses", nullptr};
  ClientOptions options;
  PyObject* runtime_dir = nullptr;
  int strict = 0;
  int async_misses = 0;
  const char* name = nullptr;
  double seconds = std::chrono::duration<double>(options.deadline).count();
  if (PyArg_ParseTupleAndKeywords(args, keywords, "|Opz$dp:connect",
                                  const_cast<char**>(names.data()), &runtime_dir, &strict, &name,
                                  &seconds, &async_misses) == 0) {
    return nullptr;
  }
  return Guard([&] {
    if (Given(runtime_dir)) options.runtime_dir = PathOf(runtime_dir);
    if (name != nullptr) options.name = name;
    options.strict = strict != 0;
    options.async_misses = async_misses != 0;
    options.deadline = DeadlineOf(seconds);
    return Boxed<Client>::New(
        WithoutGil([&] { return Client::ConnectInterruptibly(options, RunSignalHandlers); }));
  });
}

// PyMethodDef stores every calling convention as a PyCFunction.
template <typename... Args>
PyCFunction Erased(PyObject* (*function)(Args...)) {
  return reinterpret_cast<PyCFunction>(reinterpret_cast<void (*)()>(function));
}

template <PyObject* (*kBody)(const Client&, const Call&)>
PyObject* FastCall(PyObject* self, PyObject* const* args, Py_ssize_t count, PyObject* keywords) {
  return Guard([&] { return kBody(Boxed<Client>::Of(self), {args, count, keywords}); });
}

std::array client_methods = {
    PyMethodDef{"get_or_create", Erased(FastCall<GetOrCreate>), METH_FASTCALL | METH_KEYWORDS,
                "get_or_create($self, /, shape=None, dtype=None, strides=None, order=None, *, "
                "words=None)\n--\n\n"
                "Interns a shape: extents with a dtype, a NumPy array, a DLPack tensor, a\n"
                "ShapeRef, or libnd4j's words. `strides` count elements."},
    PyMethodDef{"get_or_create_tad", Erased(FastCall<GetOrCreateTad>),
                METH_FASTCALL | METH_KEYWORDS,
                "get_or_create_tad($self, /, shape=None, dims=[-1], keep_dims=False, *, "
                "dtype=None, strides=None, order=None, words=None)\n--\n\n"
                "Interns a TAD pack. `dims` names the axes that stay inside each sub-tensor.\n"
                "The shape is given as for get_or_create."},
    PyMethodDef{"exists", Erased(FastCall<Exists>), METH_FASTCALL | METH_KEYWORDS,
                "exists($self, /, shape=None, dtype=None, strides=None, order=None, *, "
                "words=None, dims=None, keep_dims=False)\n--\n\n"
                "Whether the pool has the shape or, with `dims`, its TAD pack.\n"
                "Raises UnavailableError if no daemon can answer."},
    PyMethodDef{"reshape", Erased(FastCall<Reshape>), METH_FASTCALL | METH_KEYWORDS,
                "reshape($self, /, shape, extents, order=None)\n--\n\n"
                "Interns the shape of a ShapeRef or an array with new extents, of which one\n"
                "may be -1. The order defaults to the input's."},
    PyMethodDef{
        "stats", GetStats, METH_NOARGS,
        "stats($self, /)\n--\n\n"
        "The counters of the host's pool. Raises UnavailableError if no daemon can answer."},
    PyMethodDef{"local_stats", GetLocalStats, METH_NOARGS,
                "local_stats($self, /)\n--\n\nThis client's own counters. Needs no daemon."},
    PyMethodDef{}};

std::array functions = {
    PyMethodDef{"connect", Erased(Connect), METH_VARARGS | METH_KEYWORDS,
                "connect(runtime_dir=None, strict=False, name=None, *, deadline=2.0, "
                "async_misses=False)\n--\n\n"
                "Returns a Client. With the daemon absent, hung or full, it answers with correct\n"
                "private copies and reattaches by itself; a strict one raises instead.\n"
                "`deadline` is the longest that one request waits, in seconds. With\n"
                "`async_misses`, a small miss gets a private copy at once, and is shared later."},
    PyMethodDef{}};

std::array reshaped_fields = {
    PyStructSequence_Field{"shape", "The view's shape or, if needs_copy, the dense copy's."},
    PyStructSequence_Field{"needs_copy", "True if no view of the data has the new extents."},
    PyStructSequence_Field{}};

}  // namespace

void AddClient(PyObject* module) {
  signatures = new Signatures;
  std::array slots = {DocSlot("A worker's way into the host's pool, from connect(). Thread-safe,\n"
                              "and safe across fork(). Handles and buffers outlive it."),
                      PyType_Slot{Py_tp_methods, client_methods.data()},
                      Slot(Py_tp_dealloc, Boxed<Client>::Dealloc), PyType_Slot{}};
  Boxed<Client>::AddTo(module, "shapecache.Client", slots.data());

  PyStructSequence_Desc reshaped = {.name = "shapecache.Reshaped",
                                    .doc = "The result of Client.reshape.",
                                    .fields = reshaped_fields.data(),
                                    .n_in_sequence = reshaped_fields.size() - 1};
  reshaped_type = Checked(PyStructSequence_NewType(&reshaped));
  if (PyModule_AddType(module, reshaped_type) < 0 ||
      PyModule_AddFunctions(module, functions.data()) < 0) {
    throw PythonError();
  }
}

}  // namespace shapecache::python
