#include "client/python/native/arrays.h"
#include "client/python/native/classes.h"
#include "client/python/native/dtypes.h"
#include "client/python/native/results.h"
#include "client/python/native/warnings.h"

namespace python = shapecache::python;

namespace {

// The classes are kept in globals, which a size of -1 declares.
PyModuleDef definition = {
    .m_base = PyModuleDef_HEAD_INIT, .m_name = "shapecache._native", .m_size = -1};

}  // namespace

PyMODINIT_FUNC PyInit__native() {
  return python::Guard([] {
    python::Owned module = python::Own(PyModule_Create(&definition));
#ifdef Py_GIL_DISABLED
    if (PyUnstable_Module_SetGIL(module.get(), Py_MOD_GIL_NOT_USED) < 0) {
      throw python::PythonError();
    }
#endif
    python::CollectWarnings();
    python::InitDTypes();
    python::InitArrays();
    python::AddResults(module.get());
    python::AddShape(module.get());
    python::AddHandles(module.get());
    python::AddClient(module.get());
    if (PyModule_AddStringConstant(module.get(), "__version__", SHAPECACHE_VERSION) < 0) {
      throw python::PythonError();
    }
    return module.release();
  });
}
