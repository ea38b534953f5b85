// The methods of the Python class Client that take many requests. Each returns a list of handles.
#pragma once

#include "client/python/native/cpython.h"
#include "client/python/native/members.h"
#include "shapecache/client.h"

namespace shapecache::python {

PyObject* GetOrCreateBatch(const Client& client, Arguments call);
PyObject* GetOrCreateTadBatch(const Client& client, Arguments call);

}  // namespace shapecache::python
