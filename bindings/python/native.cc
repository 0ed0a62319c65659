// The module idlease._native. _native.pyi declares it, and the files beside that make it feel like Python.
#include <Python.h>

#include <array>

#include "bindings/common/refusal.h"
#include "client/dispenser.h"

namespace idlease::bindings {
namespace {

using namespace std::chrono_literals;
using client::Dispenser;
using client::Wait;

// The agent mostly answers within this. To win the GIL back from a busy thread would take five times as long.
constexpr auto kSliceWithGil = 1ms;
// A long `take` lets other threads and signal handlers run after so many IDs.
constexpr Py_ssize_t kIdsPerTurn = 65'536;

struct Cursor {
  PyObject base;
  Dispenser* dispenser;
  bool gives_text;
};

Cursor& AsCursor(PyObject* object) { return *reinterpret_cast<Cursor*>(object); }

PyObject* Raise(const Refusal& refusal) {
  PyObject* const module = PyImport_ImportModule("idlease");
  if (module == nullptr) return nullptr;
  PyObject* const message =
      PyUnicode_DecodeUTF8(refusal.message.data(), std::ssize(refusal.message), "replace");
  PyObject* const error = PyObject_CallMethod(module, "Error", "sN", refusal.Code(), message);
  if (error != nullptr) PyErr_SetObject(reinterpret_cast<PyObject*>(Py_TYPE(error)), error);
  Py_XDECREF(error);
  Py_DECREF(module);
  return nullptr;
}

// Repeats `attempt`, which must not touch Python, until it succeeds. False if a Python exception is set.
//
// No destructor takes the GIL back, since Python ends a daemon thread that does so at exit by unwinding it.
bool Await(const Dispenser& dispenser, auto attempt) {
  Wait wait = dispenser.NewWait();
  std::optional<Refusal> refusal;
  const auto try_for = [&](Wait::Length slice) -> bool {
    try {
      wait.NextSlice(slice);
      return attempt(wait);
    } catch (const std::exception& exception) {
      refusal.emplace(exception, "next_text() or take_text()");
      return true;
    }
  };
  for (bool done = try_for(kSliceWithGil); !done;) {
    if (PyErr_CheckSignals() != 0) return false;
    PyThreadState* const thread = PyEval_SaveThread();
    done = try_for(kSlice);
    PyEval_RestoreThread(thread);
  }
  if (refusal) Raise(*refusal);
  return !refusal;
}

PyObject* NextNumber(Dispenser& dispenser) {
  std::int64_t id = 0;
  if (!dispenser.lanes().TryNext(id) &&
      !Await(dispenser, [&](Wait& wait) { return dispenser.TryFillSome(&id, 1, wait) > 0; }))
    return nullptr;
  return PyLong_FromLongLong(id);
}

PyObject* NextText(Dispenser& dispenser) {
  std::array<char, IDLEASE_TEXT_SIZE> id;
  std::size_t size = 0;
  const auto attempt = [&](Wait& wait) {
    size = dispenser.TryNextText(wait).id.copy(id.data(), id.size());
    return size > 0;
  };
  return Await(dispenser, attempt) ? PyUnicode_FromStringAndSize(id.data(), static_cast<Py_ssize_t>(size))
                                   : nullptr;
}

PyObject* Next(const Cursor& cursor) {
  return cursor.gives_text ? NextText(*cursor.dispenser) : NextNumber(*cursor.dispenser);
}

PyObject* Call(PyObject* self, PyObject* arguments, PyObject* keywords) {
  if (Py_SIZE(arguments) == 0 && (keywords == nullptr || PyDict_Size(keywords) == 0))
    return Next(AsCursor(self));
  return PyErr_Format(PyExc_TypeError, "this call takes no arguments; for many IDs, use take()");
}

bool GiveWay() {
  PyEval_RestoreThread(PyEval_SaveThread());
  return PyErr_CheckSignals() == 0;
}

PyObject* Take(PyObject* self, PyObject* argument) {
  const Py_ssize_t count = PyNumber_AsSsize_t(argument, PyExc_OverflowError);
  if (PyErr_Occurred() != nullptr) return nullptr;
  PyObject* ids = PyList_New(0);
  for (Py_ssize_t taken = 1; ids != nullptr && taken <= count; ++taken) {
    PyObject* const id = taken % kIdsPerTurn != 0 || GiveWay() ? Next(AsCursor(self)) : nullptr;
    if (id == nullptr || PyList_Append(ids, id) != 0) Py_CLEAR(ids);
    Py_XDECREF(id);
  }
  return ids;
}

PyObject* New(PyTypeObject* type, PyObject* arguments, PyObject*) {
  const char* name = nullptr;
  const char* socket_dir = nullptr;
  long long timeout_ms = 0;
  int gives_text = 0;
  if (PyArg_ParseTuple(arguments, "syLp", &name, &socket_dir, &timeout_ms, &gives_text) == 0) return nullptr;
  PyObject* const self = PyType_GenericAlloc(type, 0);
  if (self == nullptr) return nullptr;
  try {
    AsCursor(self).dispenser = new Dispenser(name, {socket_dir, std::chrono::milliseconds(timeout_ms)});
    AsCursor(self).gives_text = gives_text != 0;
    return self;
  } catch (const std::exception& exception) {
    Py_DECREF(self);
    return Raise({exception, ""});
  }
}

void Delete(PyObject* self) {
  PyTypeObject* const type = Py_TYPE(self);
  delete AsCursor(self).dispenser;
  reinterpret_cast<freefunc>(PyType_GetSlot(type, Py_tp_free))(self);
  Py_DECREF(type);
}

template <typename Slot>
Slot SlotFor(int number, auto* value) {
  return {number, reinterpret_cast<void*>(value)};
}

int AddCursorType(PyObject* module) {
  static auto methods = std::to_array<PyMethodDef>({{"take", Take, METH_O, nullptr}, {}});
  static std::array slots{SlotFor<PyType_Slot>(Py_tp_new, New), SlotFor<PyType_Slot>(Py_tp_dealloc, Delete),
                          SlotFor<PyType_Slot>(Py_tp_call, Call),
                          SlotFor<PyType_Slot>(Py_tp_methods, methods.data()), PyType_Slot{}};
  static PyType_Spec spec{"idlease._native.Cursor", sizeof(Cursor), 0,
                          Py_TPFLAGS_DEFAULT | Py_TPFLAGS_BASETYPE, slots.data()};
  PyObject* const type = PyType_FromSpec(&spec);
  const int outcome = PyModule_AddObjectRef(module, "Cursor", type);
  Py_XDECREF(type);
  return outcome;
}

}  // namespace
}  // namespace idlease::bindings

PyMODINIT_FUNC PyInit__native() {  // NOLINT(bugprone-reserved-identifier): Python chooses the name.
  using namespace idlease::bindings;
  static std::array slots{SlotFor<PyModuleDef_Slot>(Py_mod_exec, AddCursorType), PyModuleDef_Slot{}};
  static PyModuleDef module{
      .m_base = PyModuleDef_HEAD_INIT, .m_name = "idlease._native", .m_slots = slots.data()};
  return PyModuleDef_Init(&module);
}
