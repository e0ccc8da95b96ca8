import os
import sys

import pytest

requires_posix = pytest.mark.skipif(os.name != "posix", reason="needs POSIX signals and libc")
requires_linux = pytest.mark.skipif(sys.platform != "linux", reason="needs fork and /proc")
