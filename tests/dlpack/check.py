"""check.py BRIDGE: exchanges tensors with NumPy through the library that bridge.cpp builds."""

import ctypes
import sys
import weakref
from typing import Any

import numpy

bridge = ctypes.PyDLL(sys.argv[1])
python = ctypes.pythonapi
python.PyCapsule_GetPointer.restype = ctypes.c_void_p
python.PyCapsule_New.restype = ctypes.py_object


class Exported:
    def __init__(self, pointer: int) -> None:
        self.pointer = pointer

    def __dlpack__(self, **_options: object) -> Any:
        return python.PyCapsule_New(ctypes.c_void_p(self.pointer), b"dltensor", None)

    def __dlpack_device__(self) -> tuple[int, int]:
        return (1, 0)


def call(name: str, array: Any) -> Any:
    function = getattr(bridge, name)
    function.restype = ctypes.c_void_p
    capsule = ctypes.py_object(array.__dlpack__())
    result = function(ctypes.c_void_p(python.PyCapsule_GetPointer(capsule, b"dltensor")))
    if result is None:
        return None
    python.PyCapsule_SetName(capsule, b"used_dltensor")
    return numpy.from_dlpack(Exported(result))


def main() -> None:
    whole = numpy.arange(24, dtype=numpy.float32).reshape(4, 6).copy()
    view = whole[::-1, 1::2]
    result = call("transposed", view)
    assert numpy.array_equal(result, view.T) and numpy.shares_memory(result, whole)
    assert numpy.array_equal(call("tail_through_opencl", view), view[1:])
    assert call("transposed", whole.astype(numpy.int32)) is None

    alive = weakref.ref(whole)
    del whole, view
    assert alive() is not None, "quoin's view must keep the array"
    del result
    assert alive() is None, "and then let it go"


if __name__ == "__main__":
    main()
