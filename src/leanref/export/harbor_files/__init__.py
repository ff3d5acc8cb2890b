"""Scripts that are copied into Harbor tasks. They use the standard library alone. Start at collect.py.

Exports hold these scripts byte for byte, so any edit needs its new hash listed in `verify/harbor.py`.
"""
