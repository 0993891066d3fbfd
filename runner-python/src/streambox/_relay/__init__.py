"""Brings what forked harnesses print, log and raise to the program that submitted their job.

The program listens on a Unix socket in the job's folder, which only its own user can enter. Each
harness that connects is sent the program's standard output and error as they are then, for native
code and subprocesses to write to. What Python code writes comes back over the socket, because the
program may have replaced `sys.stdout`, as notebooks and test runners do.
"""
