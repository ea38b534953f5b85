#include "client/python/native/classes.h"

namespace python = shapecache::python;

PyMODINIT_FUNC PyInit__native() {
  // The classes are kept in globals, which a size of -1 declares.
  static PyModuleDef definition = {
      .m_base = PyModuleDef_HEAD_INIT, .m_name = "shapecache._native", .m_size = -1};
  return python::Guard([] {
    python::Owned module = python::Own(PyModule_Create(&definition));
    python::AddHandles(module.get());
    python::AddClient(module.get());
    if (PyModule_AddStringConstant(module.get(), "__version__", SHAPECACHE_VERSION) < 0) {
      throw python::PythonError();
    }
    return module.release();
  });
}
