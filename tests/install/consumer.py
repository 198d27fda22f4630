"""Drives the library named in the first argument through ctypes."""

import ctypes
import sys

JOB = ctypes.CFUNCTYPE(None, ctypes.c_void_p)
JOBS = 5000

library = ctypes.CDLL(sys.argv[1])
library.thrmgr_version.restype = ctypes.c_char_p
library.thrmgr_run.argtypes = [ctypes.c_void_p, JOB, ctypes.c_void_p]
library.thrmgr_destroy.restype = None

seen = []
job = JOB(seen.append)
pool = ctypes.c_void_p()
assert library.thrmgr_create(None, ctypes.byref(pool)) == 0
for number in range(1, JOBS + 1):
    assert library.thrmgr_run(pool, job, number) == 0
library.thrmgr_destroy(pool)

assert sorted(seen) == list(range(1, JOBS + 1))
print(library.thrmgr_version().decode(), "ran", len(seen))
