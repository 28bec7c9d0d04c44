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
    def __init__(self, pointer: int, kind: bytes) -> None:
        self.pointer = pointer
        self.kind = kind

    def __dlpack__(self, **_options: object) -> Any:
        return python.PyCapsule_New(ctypes.c_void_p(self.pointer), self.kind, None)

    def __dlpack_device__(self) -> tuple[int, int]:
        return (1, 0)


def call(name: str, array: Any) -> Any:
    function = getattr(bridge, name)
    function.restype = ctypes.c_void_p
    is_versioned = name.startswith("versioned")
    kind = b"dltensor_versioned" if is_versioned else b"dltensor"
    capsule = ctypes.py_object(array.__dlpack__(max_version=(1, 0) if is_versioned else None))
    result = function(ctypes.c_void_p(python.PyCapsule_GetPointer(capsule, kind)))
    if result is None:
        return None
    python.PyCapsule_SetName(capsule, b"used_dltensor_versioned" if is_versioned else b"used_dltensor")
    return numpy.from_dlpack(Exported(result, kind))


def main() -> None:
    whole = numpy.arange(24, dtype=numpy.float32).reshape(4, 6).copy()
    view = whole[::-1, 1::2]
    result = call("transposed", view)
    assert numpy.array_equal(result, view.T) and numpy.shares_memory(result, whole)
    assert numpy.array_equal(call("tail_through_opencl", view), view[1:])
    assert call("transposed", whole.astype(numpy.int32)) is None

    frozen = numpy.arange(3, dtype=numpy.float32)
    assert call("versioned_to_write", frozen).flags.writeable
    assert not call("versioned_to_read", frozen).flags.writeable
    frozen.flags.writeable = False
    assert numpy.shares_memory(call("versioned_to_read", frozen), frozen)
    assert call("versioned_to_write", frozen) is None

    alive = weakref.ref(whole)
    del whole, view
    assert alive() is not None, "quoin's view must keep the array"
    del result
    assert alive() is None, "and then let it go"


if __name__ == "__main__":
    main()
