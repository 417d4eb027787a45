"""Stops inside a Python process: the prompt, the DAP server, and running code in a live frame.

Only the standard library and relative imports are used here, and nothing knows of `pal`, so that
this package can be loaded under another name in an interpreter where ados is not installed.
"""
