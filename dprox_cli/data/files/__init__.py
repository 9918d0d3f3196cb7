"""Readers for the user's files. Whatever is wrong with a file is an `InputError` that names it."""

from dprox_cli.data.files.arrays import read_array
from dprox_cli.data.files.common import Table
from dprox_cli.data.files.libsvm import read_libsvm
from dprox_cli.data.files.table import read_table

__all__ = ["Table", "read_array", "read_libsvm", "read_table"]
