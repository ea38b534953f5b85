// The Python class Client. A hit keeps the GIL, since handing it over costs more than the hit.
// Whatever may wait for the daemon releases it.
#include "shapecache/client.h"

#include <array>
#include <chrono>
#include <sstream>
#include <string>

#include "client/python/native/arguments.h"
#include "client/python/native/batches.h"
#include "client/python/native/classes.h"
#include "client/python/native/closable_client.h"
#include "client/python/native/members.h"
#include "client/python/native/results.h"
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
  Signature<6> reshape{"reshape", 3, {"shape", "extents", "order", "dtype", "strides", "words"}};
  Signature<5> pin{"pin", 4, {"shape", "dtype", "strides", "order", "words"}};
  Signature<7> pin_tad{
      "pin_tad", 3, {"shape", "dims", "keep_dims", "dtype", "strides", "order", "words"}};
};

const Signatures* signatures = nullptr;  // AddClient sets it.

IntList DimsOf(PyObject* dims) { return dims == nullptr ? IntList(-1) : IntList(dims, "dims"); }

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

PyObject* PinShape(const Client& client, RawWords words) {
  return Boxed<ShapeRef>::New(WithoutGil([&] { return client.Pin(words); }));
}

PyObject* PinTad(const Client& client, RawWords words, Int64s dims, bool keep_dims) {
  return Boxed<TadRef>::New(WithoutGil([&] { return client.PinTad(words, dims, keep_dims); }));
}

// Reads the arguments of get_or_create or pin, and passes them to `kAnswer`.
template <auto kSignature, auto kAnswer>
PyObject* ShapeCall(const Client& client, const Call& call) {
  const auto [shape, dtype, strides, order, words] = (signatures->*kSignature).Bind(call);
  return WithWords({shape, dtype, strides, order, words},
                   [&](RawWords key) { return kAnswer(client, key); });
}

// Reads the arguments of get_or_create_tad or pin_tad, and passes them to `kAnswer`.
template <auto kSignature, auto kAnswer>
PyObject* TadCall(const Client& client, const Call& call) {
  const auto [shape, dims, keep_dims, dtype, strides, order, words] =
      (signatures->*kSignature).Bind(call);
  IntList axes = DimsOf(dims);
  const bool keep = FlagOf(keep_dims);
  return WithWords({shape, dtype, strides, order, words},
                   [&](RawWords key) { return kAnswer(client, key, axes.values(), keep); });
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
  const auto [shape, extents, order, dtype, strides, words] = signatures->reshape.Bind(call);
  if (!Given(extents)) ThrowTypeError("%s", "reshape() needs a shape and extents");
  const Reshaped reshaped =
      ValueOf({.shape = shape, .dtype = dtype, .strides = strides, .words = words})
          .Reshape(IntList(extents, "extents").values(), OrderOf(order));
  return NewReshaped(InternShape(client, reshaped.shape), reshaped.needs_copy);
}

PyObject* PrintHandles(const Client& client, Arguments call) {
  const auto [file] = call.Parse("|O:print_handles", "file");
  const std::string report = WithoutGil([&] {
    std::ostringstream text;
    client.PrintHandles(text);
    return text.str();
  });
  if (PyFile_WriteString(report.c_str(), Given(file) ? file : PySys_GetObject("stdout")) < 0) {
    throw PythonError();
  }
  Py_RETURN_NONE;
}

PyObject* Close(PyObject* self, PyObject* /*ignored*/) {
  Boxed<ClosableClient>::Of(self).Close();
  Py_RETURN_NONE;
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

// For connect in _clients.py, which has the defaults.
PyObject* Connect(PyObject* /*module*/, PyObject* args) {
  PyObject* runtime_dir = nullptr;
  int strict = 0;
  const char* name = nullptr;
  double seconds = 0;
  int async_misses = 0;
  if (PyArg_ParseTuple(args, "Opzdp:connect", &runtime_dir, &strict, &name, &seconds,
                       &async_misses) == 0) {
    return nullptr;
  }
  return Guard([&] {
    const ClientOptions options = {.name = name != nullptr ? name : "",
                                   .runtime_dir = Given(runtime_dir) ? PathOf(runtime_dir) : "",
                                   .deadline = DeadlineOf(seconds),
                                   .strict = strict != 0,
                                   .async_misses = async_misses != 0};
    return Boxed<ClosableClient>::New(WithoutGil([&] {
      return std::make_shared<const Client>(
          Client::ConnectInterruptibly(options, RunSignalHandlers));
    }));
  });
}

template <PyObject* (*kBody)(const Client&, const Call&)>
PyObject* FastCall(PyObject* self, PyObject* const* args, Py_ssize_t count, PyObject* keywords) {
  return Guard([&] {
    return kBody(*Boxed<ClosableClient>::Of(self).Use(), {args, count, keywords});
  });
}

template <PyObject* (*kBody)(const Client&, Arguments)>
PyMethodDef ClientMethod(const char* name, const char* doc) {
  return Method<ClosableClient>(name, doc, [](const ClosableClient& self, Arguments call) {
    return kBody(*self.Use(), call);
  });
}

template <auto kGet>
PyMethodDef StatsMethod(const char* name, const char* doc) {
  return Method<ClosableClient>(name, doc, [](const ClosableClient& self) {
    const std::shared_ptr<const Client> client = self.Use();
    return StatsToPython(WithoutGil([&] { return ((*client).*kGet)(); })).release();
  });
}

std::array client_methods = {
    PyMethodDef{"get_or_create",
                AsPyCFunction(FastCall<ShapeCall<&Signatures::get_or_create, InternShape>>),
                METH_FASTCALL | METH_KEYWORDS,
                "get_or_create($self, /, shape=None, dtype=None, strides=None, order=None, *, "
                "words=None)\n--\n\n"
                "Interns a shape: extents with a dtype, a Shape, a ShapeRef, an array, a tensor,\n"
                "or libnd4j's words. `strides` count elements."},
    PyMethodDef{"get_or_create_tad",
                AsPyCFunction(FastCall<TadCall<&Signatures::get_or_create_tad, InternTad>>),
                METH_FASTCALL | METH_KEYWORDS,
                "get_or_create_tad($self, /, shape=None, dims=[-1], keep_dims=False, *, "
                "dtype=None, strides=None, order=None, words=None)\n--\n\n"
                "Interns a TAD pack. `dims` names the axes that stay inside each sub-tensor.\n"
                "The shape is given as for get_or_create."},
    PyMethodDef{"exists", AsPyCFunction(FastCall<Exists>), METH_FASTCALL | METH_KEYWORDS,
                "exists($self, /, shape=None, dtype=None, strides=None, order=None, *, "
                "words=None, dims=None, keep_dims=False)\n--\n\n"
                "Whether the pool has the shape or, with `dims`, its TAD pack.\n"
                "Raises UnavailableError if no daemon can answer."},
    PyMethodDef{
        "reshape", AsPyCFunction(FastCall<Reshape>), METH_FASTCALL | METH_KEYWORDS,
        "reshape($self, /, shape=None, extents=None, order=None, *, dtype=None, "
        "strides=None, words=None)\n--\n\n"
        "Interns a shape, given as for get_or_create, with new extents, of which one may\n"
        "be -1. `order` is the sequence in which elements are counted. It defaults to 'c',\n"
        "as in NumPy, but to their own order for words, a ShapeRef, and a Shape that was\n"
        "given one."},
    ClientMethod<GetOrCreateBatch>(
        "get_or_create_batch",
        "get_or_create_batch($self, /, shapes, dtype=None, *, order=None)\n--\n\n"
        "Interns many shapes, with one round trip per 1,024 misses. `dtype` and `order`\n"
        "apply to each, as in get_or_create, but not to a Shape or a ShapeRef."),
    ClientMethod<GetOrCreateTadBatch>(
        "get_or_create_tad_batch",
        "get_or_create_tad_batch($self, /, requests, dtype=None, *, order=None)\n--\n\n"
        "As get_or_create_batch, for tuples (shape, dims) or (shape, dims, keep_dims)."),
    PyMethodDef{
        "pin", AsPyCFunction(FastCall<ShapeCall<&Signatures::pin, PinShape>>),
        METH_FASTCALL | METH_KEYWORDS,
        "pin($self, /, shape=None, dtype=None, strides=None, order=None, *, words=None)\n--\n\n"
        "As get_or_create, but the entry keeps one `address` for the life of the process."},
    PyMethodDef{
        "pin_tad", AsPyCFunction(FastCall<TadCall<&Signatures::pin_tad, PinTad>>),
        METH_FASTCALL | METH_KEYWORDS,
        "pin_tad($self, /, shape=None, dims=[-1], keep_dims=False, *, dtype=None, "
        "strides=None, order=None, words=None)\n--\n\n"
        "As get_or_create_tad, but the entry keeps one `address` for the life of the process."},
    StatsMethod<&Client::Stats>(
        "stats",
        "stats($self, /)\n--\n\n"
        "The counters of the host's pool. Raises UnavailableError if no daemon can answer."),
    StatsMethod<&Client::LocalStats>(
        "local_stats", "local_stats($self, /)\n--\n\nThis client's own counters. Needs no daemon."),
    ClientMethod<PrintHandles>(
        "print_handles",
        "print_handles($self, /, file=None)\n--\n\n"
        "Prints how many shared handles are live and, if SHAPECACHE_TRACK_HANDLES=1 was set\n"
        "at connect(), their keys and the native stacks that made them."),
    PyMethodDef{"close", Close, METH_NOARGS,
                "close($self, /)\n--\n\n"
                "Handles stay valid, and the connection closes with the last of them."},
    PyMethodDef{"__enter__", ReturnSelf, METH_NOARGS},
    PyMethodDef{"__exit__", Close, METH_VARARGS},
    PyMethodDef{}};

std::array client_properties = {
    Property<ClosableClient>(
        "closed", "Whether close() has been called.",
        [](const ClosableClient& self) { return PyBool_FromLong(self.closed()); }),
    PyGetSetDef{}};

std::array functions = {PyMethodDef{"connect", Connect, METH_VARARGS}, PyMethodDef{}};

}  // namespace

void AddClient(PyObject* module) {
  signatures = new Signatures;
  Boxed<ClosableClient>::AddTo(
      module, "shapecache.Client",
      {DocSlot("A worker's way into the host's pool, from connect(). Thread-safe, safe across\n"
               "fork(), and a context manager. Handles and buffers outlive it."),
       PyType_Slot{Py_tp_methods, client_methods.data()},
       PyType_Slot{Py_tp_getset, client_properties.data()}});
  if (PyModule_AddFunctions(module, functions.data()) < 0) throw PythonError();
}

}  // namespace shapecache::python
